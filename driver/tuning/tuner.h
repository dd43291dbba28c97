#pragma once

#include <memory>
#include <vector>

#include "driver/config/config.h"
#include "driver/state/transitions.h"
#include "driver/tuning/host_enforcer.h"

namespace dra_cpu::tuning {

// All that a claim can ask of the host. docs/quiet.md describes it.
class Tuner {
 public:
  Tuner(const Host& host, TuningRights rights);

  // None unless the daemon has the rights.
  std::vector<enforce::Enforcer*> enforcers() const;

  // The rest are safe from any thread.

  // Refuses what this node cannot do, and steers quiet requests to the CPUs that are quietest.
  absl::Status Vet(const state::Layout& layout, state::Allocation& allocation) const;

  // Waits until all that can be done for the claim has been, and returns whether it has.
  bool AwaitTuned(const state::Claim& claim, const Clock& clock, Time deadline) const;

  // What is not as the claims of `snapshot` want it.
  Shortfalls shortfalls(const state::Snapshot& snapshot) const;

 private:
  const Paths paths_;
  const TuningRights rights_;
  const bool left_over_;  // Whether an earlier daemon left anything to undo.
  std::vector<std::unique_ptr<HostEnforcer>> enforcers_;
};

// Takes back all that the journals list, and returns the first failure. No daemon may be running.
absl::Status UndoTuning(const Host& host, Machine machine);

}  // namespace dra_cpu::tuning
