#include "driver/enforce/own_weight.h"

#include "driver/base/status.h"

namespace dra_cpu::enforce {

Outcome OwnWeight::Reconcile(const std::shared_ptr<const pinning::NodePlan>& plan,
                             Trigger /*trigger*/) {
  constexpr int kAsManyCpus = 32;
  for (const pinning::ContainerPlan& one : plan->containers) {
    if (one.container.pod.uid != pod_uid_ || !one.running()) continue;
    const absl::Status raised = cgroups_.RaisePodWeight(one.container.cgroups_path, kAsManyCpus);
    if (raised.ok()) break;
    return {
        .warnings = {"busy pods can starve the daemon, as it cannot raise its own CPU weight: " +
                     Message(raised) + "; raise its CPU request instead"}};
  }
  return {};
}

}  // namespace dra_cpu::enforce
