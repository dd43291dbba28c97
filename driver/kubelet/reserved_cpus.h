#pragma once

#include <atomic>
#include <functional>

#include "absl/status/statusor.h"
#include "driver/base/clock.h"
#include "driver/base/mutex.h"
#include "driver/kubelet/settings.h"
#include "driver/state/keeper.h"

namespace dra_cpu::kubelet {

// Keeps the kubelet's reservedSystemCPUs from being granted. A kubelet that cannot be asked holds
// nothing up, and `doctor` reports it. Safe to share between threads.
class ReservedCpus {
 public:
  using Fetch = std::function<absl::StatusOr<Settings>()>;

  ReservedCpus(Fetch fetch, state::Keeper& keeper, const Clock& clock)
      : fetch_(std::move(fetch)), keeper_(keeper), clock_(clock) {}

  // The kubelet has started again, perhaps with other settings. Does not block.
  void Invalidate() { ++kubelet_starts_; }

  // Asks the kubelet, unless its answer is known or asking has failed within `pause`. A failure
  // that was slow is not repeated soon, whatever the pause. An error is one of the ledger's.
  absl::Status Refresh(Duration pause = {});

 private:
  const Fetch fetch_;
  state::Keeper& keeper_;
  const Clock& clock_;
  std::atomic<int> kubelet_starts_ = 1;

  Mutex mutex_;  // Held while asking, so that no grant overtakes the answer.
  int asked_start_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::StatusOr<Settings> answer_ ABSL_GUARDED_BY(mutex_);
  Time answered_at_ ABSL_GUARDED_BY(mutex_);
  Duration took_ ABSL_GUARDED_BY(mutex_){};
};

}  // namespace dra_cpu::kubelet
