#include "driver/state/ledger_format.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>

#include "cdi/disk.h"
#include "driver/base/json.h"
#include "driver/base/status.h"
#include "driver/state/device_name.h"

namespace dra_cpu::state {
namespace {

constexpr int kLedgerVersion = 1;
constexpr size_t kMaxLedgerBytes = size_t{64} << 20;

// Every version starts like this, so that any release can tell a newer ledger from a damaged one.
constexpr std::string_view kVersionPrefix = "{\"version\":";

constexpr std::array<std::string_view, 3> kSharingNames = {"auto", "always", "never"};

std::string HeaderFor(std::string_view body) {
  const uLong checksum = crc32_z(0, reinterpret_cast<const Bytef*>(body.data()), body.size());
  return absl::StrFormat("%s%d,\"crc32\":\"%08x\",\"claims\":[\n", kVersionPrefix, kLedgerVersion,
                         checksum);
}

Json EncodeGrant(const Grant& grant) {
  Json entry;
  entry["request"] = grant.request;
  entry["pool"] = grant.pool;
  entry["device"] = DeviceName(grant.holding.group);
  entry["shareID"] = grant.share_id;
  entry["cpus"] = grant.holding.cpus.ToString();
  entry["movable"] = grant.holding.movable;
  entry["preferred"] = grant.holding.preferred.ToString();
  entry["shared"] = kSharingNames.at(static_cast<size_t>(grant.sharing));
  entry["localMemory"] = grant.local_memory;
  entry["token"] = grant.token;
  return entry;
}

absl::StatusOr<Grant> GrantFrom(const Json& entry) {
  Grant grant{.request = TextAt(entry, "request"),
              .pool = TextAt(entry, "pool"),
              .share_id = TextAt(entry, "shareID"),
              .local_memory = IsTrueAt(entry, "localMemory"),
              .token = TextAt(entry, "token")};
  ASSIGN_OR_RETURN(grant.holding.cpus, CpuSet::Parse(TextAt(entry, "cpus")));
  ASSIGN_OR_RETURN(grant.holding.preferred, CpuSet::Parse(TextAt(entry, "preferred")));
  const auto group = ParseDeviceName(TextAt(entry, "device"));
  const auto* sharing = std::ranges::find(kSharingNames, TextAt(entry, "shared"));
  if (!group || sharing == kSharingNames.end() || grant.holding.cpus.empty() ||
      grant.token.empty()) {
    return Invalid("a grant lacks its device, CPUs, sharing or token");
  }
  grant.holding.group = *group;
  grant.holding.movable = IsTrueAt(entry, "movable");
  grant.sharing = static_cast<Sharing>(sharing - kSharingNames.begin());
  return grant;
}

absl::StatusOr<Claim> ClaimFrom(const Json& entry) {
  Claim claim{.ref = {TextAt(entry, "namespace"), TextAt(entry, "name"), TextAt(entry, "uid")},
              .pod_claim_name = TextAt(entry, "podClaimName"),
              .adopted = IsTrueAt(entry, "adopted")};
  claim.generation = static_cast<int>(std::clamp<int64_t>(
      IntegerAt(entry, "generation").value_or(1), 1, std::numeric_limits<int>::max() / 2));
  for (const Json& pod : At(entry, "pods")) {
    claim.pods.push_back({claim.ref.name_space, TextAt(pod, "name"), TextAt(pod, "uid")});
  }
  for (const Json& grant : At(entry, "grants")) {
    ASSIGN_OR_RETURN(claim.grants.emplace_back(), GrantFrom(grant));
  }
  if (claim.grants.empty()) return Invalid("a claim has no grants");
  RETURN_IF_ERROR(CheckNames(claim));
  return claim;
}

absl::StatusOr<Ledger> DecodeCurrentVersion(std::string_view text) {
  const size_t body = text.find('\n') + 1;
  if (text.substr(0, body) != HeaderFor(text.substr(body))) {
    return Invalid("its first line does not match the checksum of the rest");
  }
  ASSIGN_OR_RETURN(const Json document, ParseJson(text));
  Ledger ledger;
  for (const Json& entry : At(document, "claims")) {
    ASSIGN_OR_RETURN(const Claim claim, ClaimFrom(entry));
    if (!ledger.emplace(claim.ref.uid, std::make_shared<const Claim>(claim)).second) {
      return Invalid("claim %s is listed twice", claim.ref.uid);
    }
  }
  return ledger;
}

}  // namespace

std::string EncodeClaim(const Claim& claim) {
  Json entry;
  entry["uid"] = claim.ref.uid;
  entry["namespace"] = claim.ref.name_space;
  entry["name"] = claim.ref.name;
  entry["podClaimName"] = claim.pod_claim_name;
  entry["adopted"] = claim.adopted;
  entry["generation"] = claim.generation;
  entry["pods"] = Json::array();
  for (const ObjectRef& pod : claim.pods) {
    entry["pods"].push_back({{"name", pod.name}, {"uid", pod.uid}});
  }
  for (const Grant& grant : claim.grants) entry["grants"].push_back(EncodeGrant(grant));
  return Dump(entry);
}

absl::StatusOr<Claim> DecodeClaim(std::string_view line) {
  ASSIGN_OR_RETURN(const Json entry, ParseJson(line));
  return ClaimFrom(entry);
}

std::string LedgerEncoder::Encode(const Ledger& ledger) {
  decltype(lines_) current;
  std::string body;
  for (const auto& [uid, claim] : ledger) {
    auto known = lines_.extract(claim);
    const auto line = known ? current.insert(std::move(known)).position
                            : current.emplace(claim, EncodeClaim(*claim)).first;
    body.append(line->second).append(current.size() < ledger.size() ? ",\n" : "\n");
  }
  lines_ = std::move(current);
  body.append("]}\n");
  return HeaderFor(body) + body;
}

absl::StatusOr<Ledger> DecodeLedger(std::string_view text) {
  int version = 0;
  if (text.starts_with(kVersionPrefix)) {
    std::from_chars(text.data() + kVersionPrefix.size(), text.data() + text.size(), version);
  }
  if (version > kLedgerVersion) {
    return absl::FailedPreconditionError(absl::StrFormat(
        "the ledger has format version %d, and this dra-cpu reads up to %d; run the newer release "
        "again, or drain the node and remove the file",
        version, kLedgerVersion));
  }
  absl::StatusOr<Ledger> ledger = DecodeCurrentVersion(text);
  if (ledger.ok()) return ledger;
  return absl::DataLossError("the ledger is damaged: " + Message(ledger.status()));
}

absl::StatusOr<Ledger> ReadLedger(const std::filesystem::path& path) {
  const absl::StatusOr<std::string> text = ReadFile(path, kMaxLedgerBytes);
  if (absl::IsNotFound(text.status())) return text.status();
  if (absl::IsPermissionDenied(text.status())) {
    return absl::PermissionDeniedError(Message(text.status()) + "; run this as root");
  }
  if (!text.ok()) return absl::DataLossError(text.status().message());
  return Within(path.native(), DecodeLedger(*text));
}

}  // namespace dra_cpu::state
