#include "driver/enforce/report.h"

namespace dra_cpu::enforce {

Report ReportOf(const pinning::Observation& seen, const CpuSet& inherited_affinity) {
  Report report{.blind = seen.plan->complete ? "" : "the driver has no connection to the runtime",
                .pool = seen.plan->pool,
                .pool_request_millis = seen.plan->pool_request_millis,
                .violations = FindViolations(seen, inherited_affinity)};
  for (size_t i = 0; i < seen.readings.size(); ++i) {
    const pinning::ContainerPlan& plan = seen.plan->containers[i];
    pinning::Held meant = plan.held;
    meant.insert(meant.end(), plan.undelivered.begin(), plan.undelivered.end());
    const pinning::Split& split = plan.wanted.split;
    report.containers.push_back({.id = plan.container.id,
                                 .pod = plan.container.pod,
                                 .name = plan.container.name,
                                 .running = plan.running(),
                                 .claim_uids = ClaimUidsOf(meant),
                                 .mixed = !split.exclusive.empty() && !split.shared.empty(),
                                 .wanted = plan.cpus(),
                                 .actual = seen.readings[i].cpus.value_or(CpuSet()),
                                 .fault = seen.readings[i].fault});
  }
  return report;
}

}  // namespace dra_cpu::enforce
