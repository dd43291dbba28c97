#include "driver/enforce/pod_warnings.h"

#include <spdlog/spdlog.h>

#include <utility>

namespace dra_cpu::enforce {

Outcome PodWarnings::Reconcile(const std::shared_ptr<const pinning::NodePlan>& /*plan*/,
                               Trigger /*trigger*/) {
  constexpr std::chrono::minutes kRenewAfter(10);  // The API server keeps an Event for an hour.
  const Time now = clock_.Now();
  const auto before = std::exchange(recorded_at_, {});
  for (const pinning::Violation& violation : violations_()) {
    const std::pair key(violation.pod.uid, violation.message);
    if (const auto known = before.find(key);
        known != before.end() && now < known->second + kRenewAfter) {
      recorded_at_.insert(*known);
      continue;
    }
    recorded_at_[key] = now;
    spdlog::warn("{}", violation.ToString());
    record_({violation.pod, claims::Severity::kWarning, violation.reason, violation.message});
  }
  return {};
}

}  // namespace dra_cpu::enforce
