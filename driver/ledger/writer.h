#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/base/latest.h"
#include "driver/base/mutex.h"
#include "driver/base/watchdog.h"
#include "driver/ledger/automatic.h"
#include "driver/ledger/layout.h"
#include "driver/ledger/store.h"
#include "driver/ledger/transitions.h"

namespace dra_cpu::ledger {

// A change that has been committed.
struct Change {
  const Snapshot& before;
  std::shared_ptr<const Snapshot> after;
  const std::vector<Moved>& moved;
  std::string_view cause;  // Of the moves.

  // The claims that it has granted their CPUs for good.
  std::vector<const model::Claim*> NewGrants() const;
};

// The only writer of the ledger. Each change is planned on a copy and committed in one write, so a
// call that fails has changed nothing. While a write hangs, further changes are refused. Safe to
// share between threads.
class Writer {
 public:
  // Hears of each change, in order. It must not block or make another change.
  using Listener = std::function<void(const Change&)>;

  Writer(Disk& disk, Watchdog& watchdog, Paths paths, Config config, Listener listener);

  // Loads the ledger, adds claims that already have their CPUs, and fits it all to `machine`. Call
  // it first. It fails only if the ledger or the configuration is unusable.
  absl::Status Open(const Machine& machine, const std::vector<model::Claim>& adopted = {},
                    const CpuSet& off_limits = {});

  // Never waits for the disk.
  std::shared_ptr<const Snapshot> snapshot() const { return snapshot_.Get(); }

  // Grants the allocation its CPUs. Repeating it returns the same ones, and restores their files;
  // only a claim that is stranded and idle may get others.
  // It asks `cancelled` at the last moment before the commit.
  absl::StatusOr<std::shared_ptr<const model::Claim>> Prepare(
      const Allocation& allocation, const std::function<bool()>& cancelled);

  // A repeated Prepare for when the claim cannot be read. Returns NotFound if it is not prepared.
  absl::StatusOr<std::shared_ptr<const model::Claim>> PrepareAgain(std::string_view uid);

  // Frees a claim's CPUs and returns them; an unknown claim has none. With `only_if`, nothing
  // happens unless the ledger still holds that very record.
  absl::StatusOr<CpuSet> Unprepare(std::string_view uid, const model::Claim* only_if = nullptr);

  // Gives a pod its automatic claims. They count at once, and are stored by StoreAssigned() or
  // Checkpoint(): a container that a crash leaves without its entry is adopted again.
  // It asks `has_started` at the last moment; if so, a tentative claim is not placed anew.
  Refusals Assign(PodAllocation wanted, const std::function<bool()>& has_started = nullptr);
  void StoreAssigned();

  // Hands a claim's mounts from its CDI spec to NRI. The spec changes at the next
  // ReconcileFiles(). Nothing happens unless the ledger still holds that very record.
  absl::Status LeaveMountsToNri(const model::Claim& claim);

  // Follows CPUs or memory that went online or offline, and the CPUs that pods may not use.
  absl::Status SetMachine(const Machine& machine, const CpuSet& off_limits = {});

  // Makes the kubelet's reservedSystemCPUs floor, unless they are reserved here too.
  absl::Status SetKubeletReservedCpus(const CpuSet& cpus);

  // Says which claims are known to have no live container. One that has lost CPUs gets others, even
  // if it is fixed, at the next Checkpoint(), SetMachine() or repeated Prepare of it. Never waits
  // for the disk.
  void SetIdleClaims(std::set<std::string> uids) { idle_.Set(std::move(uids)); }

  // Makes the ledger durable: syncs it, stores moves that the disk refused earlier, and restores it
  // if something else has removed or damaged it.
  absl::Status Checkpoint();

  // Makes the CDI specs and the metadata files match the ledger. It takes its turn with the
  // changes, since a Prepare writes its files before its commit.
  absl::Status ReconcileFiles();

  // Whether a change has left those files out of date. Never waits for the disk.
  bool files_stale() const { return files_stale_; }

 private:
  class Turn;

  absl::Status StoreWhatIsPending() ABSL_EXCLUSIVE_LOCKS_REQUIRED(change_mutex_);
  absl::StatusOr<std::shared_ptr<const model::Claim>> Repeat(const std::string& uid)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(change_mutex_);

  absl::Status Refit(const std::set<std::string>& idle)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(change_mutex_);
  absl::Status MendIdleClaims() ABSL_EXCLUSIVE_LOCKS_REQUIRED(change_mutex_);
  absl::Status Commit(Transition transition, const std::function<bool()>& cancelled = nullptr)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(change_mutex_);
  void SwapIn(Transition transition) ABSL_EXCLUSIVE_LOCKS_REQUIRED(change_mutex_);

  Watchdog& watchdog_;
  const Listener listener_;
  std::atomic<bool> files_stale_ = true;
  std::atomic<bool> unstored_ = false;  // The snapshot has automatic claims that the file lacks.

  Mutex change_mutex_;  // Held through a whole change.
  Store store_ ABSL_GUARDED_BY(change_mutex_);
  Config config_ ABSL_GUARDED_BY(change_mutex_);
  Machine machine_ ABSL_GUARDED_BY(change_mutex_);
  CpuSet off_limits_ ABSL_GUARDED_BY(change_mutex_);
  bool needs_refit_ ABSL_GUARDED_BY(change_mutex_) = false;
  bool needs_sync_ ABSL_GUARDED_BY(change_mutex_) = true;

  Latest<std::shared_ptr<const Snapshot>> snapshot_{std::make_shared<const Snapshot>()};
  Latest<std::set<std::string>> idle_;
};

}  // namespace dra_cpu::ledger
