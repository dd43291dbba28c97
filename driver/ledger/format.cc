#include "driver/ledger/format.h"

#include <zlib.h>

#include <algorithm>
#include <charconv>
#include <limits>

#include "driver/base/disk.h"
#include "driver/base/json.h"
#include "driver/base/status.h"
#include "driver/model/device_name.h"

namespace dra_cpu::ledger {
namespace {

constexpr int kLedgerVersion = 1;

// Every version starts like this, so that any release can tell a newer ledger from a damaged one.
constexpr std::string_view kVersionPrefix = "{\"version\":";

std::string HeaderFor(std::string_view body) {
  const uLong checksum = crc32_z(0, reinterpret_cast<const Bytef*>(body.data()), body.size());
  return absl::StrFormat("%s%d,\"crc32\":\"%08x\",\"claims\":[\n", kVersionPrefix, kLedgerVersion,
                         checksum);
}

Json EncodeGrant(const model::Grant& grant) {
  Json entry;
  entry["request"] = grant.request;
  entry["pool"] = grant.pool;
  entry["device"] = model::DeviceName(grant.holding.group);
  entry["shareID"] = grant.share_id;
  entry["cpus"] = grant.holding.cpus.ToString();
  entry["movable"] = grant.holding.movable;
  entry["preferred"] = grant.holding.preferred.ToString();
  entry["shared"] = "auto";
  entry["localMemory"] = grant.options.local_memory;
  entry["token"] = grant.token;

  // The rest is left out at its default, so that a release which lacks it understands the entry.
  model::ClaimOptions options = grant.options;
  CopyPlacement(grant.holding, options);
  for (const model::Option& option : model::AllOptions()) {
    if (Json value = option.write(options); option.stored && !value.is_null())
      entry[option.key] = std::move(value);
  }
  for (const allocator::Neighbourhood& near : grant.holding.divided) {
    entry["divided"].push_back({{"cpus", near.cpus.ToString()}, {"devices", near.devices}});
  }

  if (!grant.memory.empty()) entry["memory"] = grant.memory.ToJson();
  if (const model::SharedPart& part = grant.shared_part; part.millis > 0) {
    entry["sharedPart"] = {{"cpus", part.cpus.ToString()}, {"millis", part.millis}};
  }
  if (grant.movable_when_idle) entry["movableWhenIdle"] = true;
  return entry;
}

Json EntryOf(const model::Claim& claim) {
  Json entry;
  entry["uid"] = claim.ref.uid;
  entry["namespace"] = claim.ref.name_space;
  entry["name"] = claim.ref.name;
  entry["podClaimName"] = claim.pod_claim_name;
  entry["adopted"] = claim.adopted;
  if (claim.automatic()) entry["container"] = claim.container;
  if (claim.mounts_left_to_nri) entry["mountsLeftToNRI"] = true;
  entry["generation"] = claim.generation;
  entry["pods"] = Json::array();
  for (const model::ObjectRef& pod : claim.pods) {
    entry["pods"].push_back({{"name", pod.name}, {"uid", pod.uid}});
  }
  for (const model::Grant& grant : claim.grants) entry["grants"].push_back(EncodeGrant(grant));
  return entry;
}

// Whether `claim` has all that its stored `entry` says. An older entry may say less.
bool IsUnderstood(const Json& entry, const model::Claim& claim) {
  return std::ranges::all_of(Json::diff(EntryOf(claim), entry),
                             [](const Json& change) { return TextAt(change, "op") == "remove"; });
}

absl::StatusOr<model::Grant> GrantFrom(const Json& entry) {
  model::Grant grant{.request = TextAt(entry, "request"),
                     .pool = TextAt(entry, "pool"),
                     .share_id = TextAt(entry, "shareID"),
                     .memory = model::Memory::Read(At(entry, "memory")),
                     .movable_when_idle = IsTrueAt(entry, "movableWhenIdle"),
                     .token = TextAt(entry, "token")};
  ASSIGN_OR_RETURN(grant.holding.cpus, CpuSet::Parse(TextAt(entry, "cpus")));
  grant.holding.preferred = CpuSet::Parse(TextAt(entry, "preferred")).value_or(CpuSet());
  grant.shared_part = {
      .millis =
          std::clamp<int64_t>(IntegerAt(entry, "sharedPart", "millis").value_or(0), 0, 1 << 30),
      .cpus = CpuSet::Parse(TextAt(entry, "sharedPart", "cpus")).value_or(CpuSet())};
  // What is unknown gets the safest meaning: the CPUs count against the machine, and are not mixed.
  grant.holding.group =
      model::ParseDeviceName(TextAt(entry, "device")).value_or(allocator::GroupId());
  grant.holding.movable = IsTrueAt(entry, "movable");
  model::ClaimOptions options{.sharing = model::Sharing::kNever,
                              .local_memory = IsTrueAt(entry, "localMemory")};
  for (const model::Option& option : model::AllOptions()) {
    const Json& value = At(entry, option.key);
    // IsUnderstood() notices a value that could not be read.
    if (option.stored && !model::IsBlank(value)) option.read(value, options).IgnoreError();
  }
  CopyPlacement(options, grant.holding);
  grant.options = KeptByGrant(options);
  for (const Json& near : At(entry, "divided")) {
    grant.holding.divided.push_back(
        {CpuSet::Parse(TextAt(near, "cpus")).value_or(CpuSet()),
         static_cast<int>(std::clamp<int64_t>(IntegerAt(near, "devices").value_or(1), 1, 1024))});
  }
  return grant;
}

absl::StatusOr<model::Claim> ClaimFrom(const Json& entry) {
  model::Claim claim{
      .ref = {TextAt(entry, "namespace"), TextAt(entry, "name"), TextAt(entry, "uid")},
      .pod_claim_name = TextAt(entry, "podClaimName"),
      .adopted = IsTrueAt(entry, "adopted"),
      .mounts_left_to_nri = IsTrueAt(entry, "mountsLeftToNRI")};
  claim.generation = static_cast<int>(std::clamp<int64_t>(
      IntegerAt(entry, "generation").value_or(1), 1, std::numeric_limits<int>::max() / 2));
  for (const Json& pod : At(entry, "pods")) {
    claim.pods.push_back({claim.ref.name_space, TextAt(pod, "name"), TextAt(pod, "uid")});
  }
  for (const Json& stored : At(entry, "grants")) {
    ASSIGN_OR_RETURN(model::Grant grant, GrantFrom(stored));
    if (!grant.holding.cpus.empty()) claim.grants.push_back(std::move(grant));
  }
  if (claim.pods.size() == 1 && claim.grants.size() == 1)
    claim.container = TextAt(entry, "container");
  RETURN_IF_ERROR(model::CheckNames(claim));
  if (!IsUnderstood(entry, claim)) claim.newer_entry = Dump(entry);
  return claim;
}

absl::StatusOr<model::Ledger> DecodeCurrentVersion(std::string_view text) {
  const size_t body = text.find('\n') + 1;
  if (text.substr(0, body) != HeaderFor(text.substr(body))) {
    return Invalid("its first line does not match the checksum of the rest");
  }
  ASSIGN_OR_RETURN(const Json document, ParseJson(text));
  model::Ledger ledger;
  for (const Json& entry : At(document, "claims")) {
    ASSIGN_OR_RETURN(const model::Claim claim, ClaimFrom(entry));
    if (!ledger.emplace(claim.ref.uid, std::make_shared<const model::Claim>(claim)).second) {
      return Invalid("claim %s is listed twice", claim.ref.uid);
    }
  }
  return ledger;
}

}  // namespace

std::string EncodeClaim(const model::Claim& claim) {
  return claim.newer_entry.empty() ? Dump(EntryOf(claim)) : claim.newer_entry;
}

absl::StatusOr<model::Claim> DecodeClaim(std::string_view line) {
  ASSIGN_OR_RETURN(const Json entry, ParseJson(line));
  return ClaimFrom(entry);
}

void LedgerEncoder::KeepEndingOf(std::string_view text) {
  const size_t end_of_claims = text.find("\n]");
  if (end_of_claims != std::string_view::npos) ending_ = text.substr(end_of_claims + 1);
}

std::string LedgerEncoder::Encode(const model::Ledger& ledger) {
  decltype(lines_) current;
  std::string body;
  for (const auto& [uid, claim] : ledger) {
    auto known = lines_.extract(claim);
    const auto line = known ? current.insert(std::move(known)).position
                            : current.emplace(claim, EncodeClaim(*claim)).first;
    body.append(line->second).append(current.size() < ledger.size() ? ",\n" : "\n");
  }
  lines_ = std::move(current);
  body.append(ending_);
  return HeaderFor(body) + body;
}

absl::StatusOr<model::Ledger> DecodeLedger(std::string_view text) {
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
  absl::StatusOr<model::Ledger> ledger = DecodeCurrentVersion(text);
  if (ledger.ok()) return ledger;
  return absl::DataLossError("the ledger is damaged: " + Message(ledger.status()));
}

absl::StatusOr<model::Ledger> ReadLedger(const std::filesystem::path& path) {
  const absl::StatusOr<std::string> text = ReadFile(path, kMaxLedgerBytes);
  if (absl::IsNotFound(text.status())) return text.status();
  if (absl::IsPermissionDenied(text.status())) {
    return absl::PermissionDeniedError(Message(text.status()) + "; run this as root");
  }
  if (!text.ok()) return absl::DataLossError(text.status().message());
  return Within(path.native(), DecodeLedger(*text));
}

}  // namespace dra_cpu::ledger
