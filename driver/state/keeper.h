#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/state/layout.h"
#include "driver/state/store.h"
#include "driver/state/transitions.h"

namespace dra_cpu::state {

// A change that has been committed.
struct Change {
  const Snapshot& before;
  std::shared_ptr<const Snapshot> after;
  const std::vector<Moved>& moved;
  std::string_view cause;  // Of the moves.
};

// The only writer of the ledger. Each change is planned on a copy and committed in one write, so a
// call that fails has changed nothing. Safe to share between threads.
class Keeper {
 public:
  // Hears of each change, in order. It must not block or make another change.
  using Listener = std::function<void(const Change&)>;

  Keeper(Disk& disk, Paths paths, Config config, Listener listener);

  // Loads the ledger, adds claims that already have their CPUs, and fits it all to `machine`. Call
  // it first. It fails only if the ledger or the configuration is unusable.
  absl::Status Open(const Machine& machine, const std::vector<Claim>& adopted = {});

  // Never waits for the disk.
  std::shared_ptr<const Snapshot> snapshot() const;

  // Grants the allocation its CPUs. Repeating it returns the same ones, and restores their files.
  absl::StatusOr<std::shared_ptr<const Claim>> Prepare(const Allocation& allocation);

  // A repeated Prepare for when the claim cannot be read. Returns NotFound if it is not prepared.
  absl::StatusOr<std::shared_ptr<const Claim>> Recall(std::string_view uid);

  // Frees a claim's CPUs and returns them; an unknown claim has none. With `only_if`, nothing
  // happens unless the ledger still holds that very record.
  absl::StatusOr<CpuSet> Release(std::string_view uid, const Claim* only_if = nullptr);

  // Follows CPUs or memory that went online or offline.
  absl::Status SetMachine(const Machine& machine);

  // Does what changes leave for later: syncs the ledger, and retries what the disk refused. Also
  // restores a ledger that something else has removed or damaged.
  absl::Status Tidy();

 private:
  absl::Status Resettle();
  absl::Status Commit(Transition transition);
  void Announce(Transition transition);

  const Config config_;
  const Listener listener_;

  std::mutex change_mutex_;  // Held through a whole change. Guards the group below.
  Store store_;
  Machine machine_;
  bool files_stale_ = false;
  bool unsettled_ = false;
  bool unsynced_ = false;

  mutable std::mutex snapshot_mutex_;
  std::shared_ptr<const Snapshot> snapshot_;  // Written under both locks, read under either.
};

}  // namespace dra_cpu::state
