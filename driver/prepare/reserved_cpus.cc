#include "driver/prepare/reserved_cpus.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "driver/base/status.h"

namespace dra_cpu::prepare {

absl::Status ReservedCpus::Refresh(Duration pause) {
  constexpr int kPausePerWait = 20;  // So a kubelet that never answers delays few Prepares.
  constexpr std::chrono::seconds kSlow(1);
  const MutexLock lock(mutex_);
  const Time now = clock_.Now();
  if (took_ > kSlow) pause = std::max(pause, kPausePerWait * took_);
  const int start = kubelet_starts_;
  if (std::exchange(asked_start_, start) != start ||
      (!answer_.ok() && now >= answered_at_ + pause)) {
    const absl::Status before = std::exchange(answer_, fetch_()).status();
    answered_at_ = clock_.Now();
    took_ = answered_at_ - now;
    if (!answer_.ok() && answer_.status() != before) {
      spdlog::warn("cannot read the kubelet's reservedSystemCPUs: {}", Message(answer_.status()));
    }
  }
  return answer_.ok() ? writer_.SetKubeletReservedCpus(answer_->reserved_system_cpus)
                      : absl::OkStatus();
}

}  // namespace dra_cpu::prepare
