#include "driver/ledger/store.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <iterator>
#include <unordered_set>

#include "driver/base/status.h"
#include "driver/ledger/claim_files.h"

namespace dra_cpu::ledger {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxSpecBytes = size_t{16} << 20;

// The ledger and the specs hold tokens.
constexpr mode_t kSecretMode = 0600;

absl::Status AsDiskFault(const absl::Status& status) {
  if (status.ok() || absl::IsCancelled(status)) return status;
  return absl::UnavailableError(Message(status) +
                                "; make that folder writable, with free space, on the node");
}

bool HasContent(const fs::path& path, std::string_view content) {
  const absl::StatusOr<std::string> current = ReadFile(path, content.size());
  return current.ok() && *current == content;
}

bool IsOwnSpec(const fs::path& path) {
  static const std::string prefix = fs::path(cdi::FileName(kCdiKind, "")).stem();
  return path.filename().native().starts_with(prefix);
}

// The UID of the claim whose metadata file this spec of dra-driver-cpu's mounts, if it is one.
std::optional<std::string> ClaimOfMetadataSpec(const fs::path& path) {
  const std::string name = path.filename();
  if (!name.starts_with(kAdoptedMetadataSpecPrefix)) return std::nullopt;
  const std::string device = name.substr(std::string_view(kAdoptedMetadataSpecPrefix).size());
  return device.substr(0, device.find('_'));
}

}  // namespace

absl::StatusOr<model::Ledger> Store::Load() {
  stamp_ = LedgerStamp();
  absl::StatusOr<model::Ledger> stored = ReadOrSetAside();
  if (!absl::IsNotFound(stored.status())) return stored;

  ASSIGN_OR_RETURN(const auto specs, ReadCpuSpecs(paths_.cdi_dir));
  model::Ledger rebuilt;
  for (const auto& [path, spec] : specs) {
    if (const std::optional<model::Claim> claim = ClaimInSpec(spec)) {
      rebuilt[claim->ref.uid] = std::make_shared<const model::Claim>(*claim);
    }
  }
  if (!rebuilt.empty()) spdlog::warn("rebuilt the ledger from {} CDI specs", rebuilt.size());
  RETURN_IF_ERROR(Commit(rebuilt));
  return rebuilt;
}

bool Store::WasDisturbed() const { return LedgerStamp() != stamp_; }

Store::Stamp Store::LedgerStamp() const {
  std::error_code missing;  // Both calls then give values that no file has.
  return {fs::last_write_time(paths_.ledger(), missing), fs::file_size(paths_.ledger(), missing)};
}

// Returns NotFound if there is no ledger, or no longer one.
absl::StatusOr<model::Ledger> Store::ReadOrSetAside() {
  absl::StatusOr<model::Ledger> stored = ReadLedger(paths_.ledger());
  if (stored.ok()) encoder_.KeepEndingOf(ReadFile(paths_.ledger(), kMaxLedgerBytes).value_or(""));
  if (!absl::IsDataLoss(stored.status()) && !absl::IsPermissionDenied(stored.status()))
    return stored;
  RETURN_IF_ERROR(AsDiskFault(SetAside(stored.status())));
  return absl::NotFoundError("the ledger has been set aside");
}

absl::Status Store::SetAside(const absl::Status& damage) {
  for (int number = 1;; ++number) {
    const fs::path aside = absl::StrFormat("%s.damaged-%d", paths_.ledger().native(), number);
    std::error_code ignored;  // The rename reports what is wrong with the folder.
    if (fs::exists(aside, ignored)) continue;
    RETURN_IF_ERROR(Within(Message(damage), disk_.Rename(paths_.ledger(), aside)));
    spdlog::error("{}; it is set aside as {}", Message(damage), aside.native());
    return absl::OkStatus();
  }
}

absl::Status Store::Commit(const model::Ledger& ledger, const std::function<bool()>& cancelled) {
  if (WasDisturbed()) {
    const absl::Status found = ReadOrSetAside().status();
    if (!absl::IsNotFound(found)) RETURN_IF_ERROR(found);
  }
  RETURN_IF_ERROR(
      AsDiskFault(disk_.Replace(paths_.ledger(), encoder_.Encode(ledger), kSecretMode, cancelled)));
  stamp_ = LedgerStamp();
  return absl::OkStatus();
}

absl::Status Store::Sync() const { return AsDiskFault(disk_.Sync(paths_.ledger())); }

absl::Status Store::WriteFiles(const Machine& machine, const model::Claim& claim) {
  if (claim.automatic()) return absl::OkStatus();     // NRI alone delivers it.
  if (claim.grants.empty()) return absl::OkStatus();  // A newer release's, with no CPUs.
  if (claim.adopted) RETURN_IF_ERROR(RestoreAdoptedMetadata(machine, claim));
  // Containers have these bind-mounted, and would not see a rename.
  for (const auto& [path, text] : MakeMetadata(paths_, machine, claim)) {
    if (!HasContent(path, text)) RETURN_IF_ERROR(AsDiskFault(disk_.Write(path, text, 0644)));
  }
  // Each write makes the runtime read every spec again, so an unchanged one is left alone.
  ASSIGN_OR_RETURN(const std::string spec, cdi::Encode(MakeSpec(paths_, machine, claim)));
  const fs::path path = SpecPath(paths_, claim);
  if (HasContent(path, spec)) return absl::OkStatus();
  return AsDiskFault(disk_.Replace(path, spec, kSecretMode));
}

absl::Status Store::RestoreAdoptedMetadata(const Machine& machine, const model::Claim& claim) {
  ASSIGN_OR_RETURN(const auto files, MakeAdoptedMetadata(paths_, machine, claim));
  for (const auto& [path, text] : files) {
    std::error_code ignored;  // The write reports what is wrong with the folder.
    if (!fs::exists(path, ignored)) RETURN_IF_ERROR(AsDiskFault(disk_.Replace(path, text)));
  }
  return absl::OkStatus();
}

absl::Status Store::RemoveAdoptedMetadata(const model::Claim& claim) {
  ASSIGN_OR_RETURN(const std::vector<fs::path> specs, ListFolder(paths_.cdi_dir));
  for (const fs::path& path : specs) {
    if (ClaimOfMetadataSpec(path) == claim.ref.uid) RETURN_IF_ERROR(disk_.Remove(path));
  }
  return disk_.Remove(AdoptedMetadataDir(paths_, claim));
}

absl::Status Store::RemoveFiles(const model::Claim& claim) {
  absl::Status status = disk_.Remove(SpecPath(paths_, claim));
  if (claim.adopted) status.Update(RemoveAdoptedMetadata(claim));
  for (const model::Grant& grant : claim.grants) {
    status.Update(disk_.Remove(MetadataPath(paths_, claim, grant)));
  }
  return AsDiskFault(status);
}

absl::Status Store::Reconcile(const Machine& machine, const model::Ledger& ledger) {
  absl::Status status;
  for (const auto& [uid, claim] : ledger) status.Update(WriteFiles(machine, *claim));
  status.Update(AsDiskFault(RemoveLeftovers(ledger)));
  return status;
}

absl::Status Store::RemoveLeftovers(const model::Ledger& ledger) {
  std::unordered_set<std::string> wanted;
  for (const auto& [uid, claim] : ledger) {
    wanted.insert(SpecPath(paths_, *claim));
    if (claim->adopted) wanted.insert(AdoptedMetadataDir(paths_, *claim));
    for (const model::Grant& grant : claim->grants)
      wanted.insert(MetadataPath(paths_, *claim, grant));
  }
  ASSIGN_OR_RETURN(std::vector<fs::path> ours, ListFolder(paths_.metadata_dir()));
  ASSIGN_OR_RETURN(const std::vector<fs::path> specs, ListFolder(paths_.cdi_dir));
  std::ranges::copy_if(specs, std::back_inserter(ours), [&](const fs::path& path) {
    const std::optional<std::string> uid = ClaimOfMetadataSpec(path);
    return uid ? !ledger.contains(*uid) : IsOwnSpec(path);
  });
  absl::Status status;
  for (const fs::path& path : ours) {
    if (!wanted.contains(path)) status.Update(disk_.Remove(path));
  }
  return status;
}

absl::StatusOr<std::map<fs::path, cdi::Spec>> ReadCpuSpecs(const fs::path& cdi_dir,
                                                           SpecFiles which) {
  ASSIGN_OR_RETURN(const std::vector<fs::path> files, ListFolder(cdi_dir));
  std::map<fs::path, cdi::Spec> specs;
  for (const fs::path& path : files) {
    const std::string name = path.filename();
    if (!name.ends_with(".json") ||
        !(name.starts_with(kDriverName) || name.starts_with("dra.k8s.io-cpu"))) {
      continue;
    }
    if (ClaimOfMetadataSpec(path) || (which == SpecFiles::kAdoptable && IsOwnSpec(path))) continue;
    const absl::StatusOr<std::string> text = ReadFile(path, kMaxSpecBytes);
    absl::StatusOr<cdi::Spec> spec = text.ok() ? cdi::Decode(*text) : text.status();
    if (spec.ok()) {
      specs[path] = *std::move(spec);
    } else {
      spdlog::warn("skipping {}: {}", path.native(), Message(spec.status()));
    }
  }
  return specs;
}

}  // namespace dra_cpu::ledger
