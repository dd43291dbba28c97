#pragma once

#include <atomic>
#include <functional>

#include "absl/status/statusor.h"
#include "driver/base/clock.h"
#include "driver/base/mutex.h"
#include "driver/ledger/writer.h"
#include "driver/runtime/kubelet_config.h"

namespace dra_cpu::prepare {

// Keeps the kubelet's reservedSystemCPUs from being granted. A kubelet that cannot be asked holds
// nothing up, and `doctor` reports it. Safe to share between threads.
class ReservedCpus {
 public:
  using Fetch = std::function<absl::StatusOr<runtime::KubeletConfig>()>;

  ReservedCpus(Fetch fetch, ledger::Writer& writer, const Clock& clock)
      : fetch_(std::move(fetch)), writer_(writer), clock_(clock) {}

  // The kubelet has started again, perhaps with other settings. Does not block.
  void Invalidate() { ++kubelet_starts_; }

  // Asks the kubelet, unless its answer is known or asking has failed within `pause`. A failure
  // that was slow is not repeated soon, whatever the pause. An error is one of the ledger's.
  absl::Status Refresh(Duration pause = {});

 private:
  const Fetch fetch_;
  ledger::Writer& writer_;
  const Clock& clock_;
  std::atomic<int> kubelet_starts_ = 1;

  Mutex mutex_;  // Held while asking, so that no grant overtakes the answer.
  int asked_start_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::StatusOr<runtime::KubeletConfig> answer_ ABSL_GUARDED_BY(mutex_);
  Time answered_at_ ABSL_GUARDED_BY(mutex_);
  Duration took_ ABSL_GUARDED_BY(mutex_){};
};

}  // namespace dra_cpu::prepare
