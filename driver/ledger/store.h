#pragma once

#include <filesystem>
#include <functional>
#include <map>

#include "absl/status/statusor.h"
#include "cdi/spec.h"
#include "driver/base/disk.h"
#include "driver/config/paths.h"
#include "driver/ledger/format.h"
#include "driver/model/claim.h"
#include "topology/machine.h"

namespace dra_cpu::ledger {

// The ledger and the claims' files on disk. The caller holds the daemon's lock, and makes one call
// at a time. A failure of the disk is Unavailable, whatever its cause.
class Store {
 public:
  Store(Disk& disk, Paths paths) : disk_(disk), paths_(std::move(paths)) {}

  // A damaged ledger is set aside; then, or if there is none, it is rebuilt from the CDI specs.
  // One from a newer release is an error, and is left as it is.
  absl::StatusOr<model::Ledger> Load();

  // The one step that makes a change count. It does not wait for the device; see Sync(). A
  // disturbed ledger that is damaged or newer is treated as in Load().
  absl::Status Commit(const model::Ledger& ledger,
                      const std::function<bool()>& cancelled = nullptr);

  // Whether something else has removed or rewritten the ledger since it was loaded or committed.
  bool WasDisturbed() const;

  // Makes the last commit survive a power cut. May run beside other calls.
  absl::Status Sync() const;

  absl::Status WriteFiles(const Machine& machine, const model::Claim& claim);
  absl::Status RemoveFiles(const model::Claim& claim);

  // Makes the claims' files match `ledger`: writes those that differ, and removes leftovers.
  absl::Status Reconcile(const Machine& machine, const model::Ledger& ledger);

 private:
  using Stamp = std::pair<std::filesystem::file_time_type, uintmax_t>;

  Stamp LedgerStamp() const;
  absl::StatusOr<model::Ledger> ReadOrSetAside();
  absl::Status SetAside(const absl::Status& damage);
  absl::Status RestoreAdoptedMetadata(const Machine& machine, const model::Claim& claim);
  absl::Status RemoveAdoptedMetadata(const model::Claim& claim);
  absl::Status RemoveLeftovers(const model::Ledger& ledger);

  Disk& disk_;
  Paths paths_;
  LedgerEncoder encoder_;
  Stamp stamp_;
};

// kAdoptable leaves out the files that only this driver writes, without reading them.
enum class SpecFiles { kAll, kAdoptable };

// The readable specs in `cdi_dir` by which this driver or dra-driver-cpu may have granted CPUs.
absl::StatusOr<std::map<std::filesystem::path, cdi::Spec>> ReadCpuSpecs(
    const std::filesystem::path& cdi_dir, SpecFiles which = SpecFiles::kAll);

}  // namespace dra_cpu::ledger
