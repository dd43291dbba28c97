#include "driver/enforce/host/host_enforcer.h"

#include <utility>

namespace dra_cpu::host {

Wanted WantedBy(const plan::NodePlan& plan) {
  Wanted wanted{.machine = plan.snapshot->layout->machine,
                .ledger = plan.snapshot->ledger,
                .pool = plan.pool};
  for (const auto& [uid, claim] : plan.snapshot->ledger) {
    for (const model::Grant& grant : claim->grants) {
      if (grant.options.tuning.empty()) continue;
      for (const int cpu : (grant.holding.cpus & wanted.machine.online) - plan.pool) {
        wanted.by_cpu[cpu] = grant.options.tuning;
        if (grant.options.tuning.quiet) wanted.quiet.Add(cpu);
      }
    }
  }
  return wanted;
}

model::Finding Wanted::NotTuned(const CpuSet& cpus, std::string cause, std::string fix) const {
  model::Finding finding{
      .reason = model::Reason::kNotTuned, .cause = std::move(cause), .fix = std::move(fix)};
  for (const auto& [uid, claim] : ledger) {
    if (claim->cpus().Intersects(cpus)) finding.claims.push_back(uid);
  }
  return finding;
}

}  // namespace dra_cpu::host
