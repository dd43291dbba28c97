#include "driver/state/store.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <iterator>
#include <unordered_set>

#include "cdi/unique_fd.h"
#include "driver/base/status.h"
#include "driver/state/claim_files.h"

namespace dra_cpu::state {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxSpecBytes = size_t{16} << 20;

// The ledger and the specs hold tokens.
constexpr mode_t kSecretMode = 0600;

absl::Status AsDiskFault(const absl::Status& status) {
  if (status.ok()) return status;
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

}  // namespace

absl::StatusOr<Ledger> Store::Load() {
  stamp_ = LedgerStamp();
  absl::StatusOr<Ledger> stored = ReadOrSetAside();
  if (!absl::IsNotFound(stored.status())) return stored;

  ASSIGN_OR_RETURN(const auto specs, ReadCpuSpecs(paths_.cdi_dir));
  Ledger rebuilt;
  for (const auto& [path, spec] : specs) {
    if (const std::optional<Claim> claim = ClaimInSpec(spec)) {
      rebuilt[claim->ref.uid] = std::make_shared<const Claim>(*claim);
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
absl::StatusOr<Ledger> Store::ReadOrSetAside() {
  absl::StatusOr<Ledger> stored = ReadLedger(paths_.ledger());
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

absl::Status Store::Commit(const Ledger& ledger) {
  if (WasDisturbed()) {
    const absl::Status found = ReadOrSetAside().status();
    if (!absl::IsNotFound(found)) RETURN_IF_ERROR(found);
  }
  // Freeing a file's blocks can wait for the device, for longer than all the rest of a commit. That
  // happens when its last descriptor is closed, so the old ledger's is closed on another thread.
  UniqueFd old(open(paths_.ledger().c_str(), O_PATH | O_CLOEXEC));
  RETURN_IF_ERROR(
      AsDiskFault(disk_.Replace(paths_.ledger(), encoder_.Encode(ledger), kSecretMode)));
  stamp_ = LedgerStamp();
  closing_ = std::async([old = std::move(old)]() mutable { old = {}; });
  return absl::OkStatus();
}

absl::Status Store::Sync() const { return AsDiskFault(disk_.Sync(paths_.ledger())); }

absl::Status Store::WriteFiles(const Machine& machine, const Claim& claim) {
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

absl::Status Store::RemoveFiles(const Claim& claim) {
  absl::Status status = disk_.Remove(SpecPath(paths_, claim));
  for (const Grant& grant : claim.grants) {
    status.Update(disk_.Remove(MetadataPath(paths_, claim, grant)));
  }
  return AsDiskFault(status);
}

absl::Status Store::Reconcile(const Machine& machine, const Ledger& ledger) {
  absl::Status status;
  for (const auto& [uid, claim] : ledger) status.Update(WriteFiles(machine, *claim));
  status.Update(AsDiskFault(RemoveLeftovers(ledger)));
  return status;
}

absl::Status Store::RemoveLeftovers(const Ledger& ledger) {
  std::unordered_set<std::string> wanted;
  for (const auto& [uid, claim] : ledger) {
    wanted.insert(SpecPath(paths_, *claim));
    for (const Grant& grant : claim->grants) wanted.insert(MetadataPath(paths_, *claim, grant));
  }
  ASSIGN_OR_RETURN(std::vector<fs::path> ours, ListFolder(paths_.metadata_dir()));
  ASSIGN_OR_RETURN(const std::vector<fs::path> specs, ListFolder(paths_.cdi_dir));
  std::ranges::copy_if(specs, std::back_inserter(ours), IsOwnSpec);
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
    if (which == SpecFiles::kAdoptable && IsOwnSpec(path)) continue;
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

}  // namespace dra_cpu::state
