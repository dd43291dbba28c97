// What one pass of the loop found in the cgroups.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "driver/model/finding.h"
#include "driver/plan/node_plan.h"

namespace dra_cpu::enforce {

// What the kernel says about one container.
struct Reading {
  std::optional<CpuSet> cpus;  // Unset if its cgroup could not be read.
  // Why it is not as planned, or cannot be read. Empty if all is well, and during the first moments
  // of a repair.
  std::string cause;
  std::string fix;
  bool being_updated = false;  // The runtime is yet to try an update that the container needs.
};

// A plan, and what the node had just after it was enforced.
struct Observation {
  std::shared_ptr<const plan::NodePlan> plan;
  std::vector<Reading>
      readings;            // One for each of the plan's containers. None with `pinning: off`.
  bool repairing = false;  // A cpuset is wrong, and has not been for long.
  // CPUs that an outdated update, which the runtime is still working on, is about to hand out.
  CpuSet incoming;
  CpuSet inherited_affinity;  // Unless empty, the runtime starts every container with it.
  uint64_t drifts = 0;        // How often a cpuset that was right has been found changed.
  std::string hung_update;    // Unless empty: a CRI update that the runtime does not answer.
  model::Findings pod_limits;
  model::Findings news;     // Holders that have shared their CPUs. Each is in one pass only.
  uint64_t intrusions = 0;  // How many of those there have been.

  // Where a container runs: by its cgroup or, failing that, by the runtime's stored spec.
  const CpuSet& LikelyCpus(size_t container) const {
    if (readings[container].cpus) return *readings[container].cpus;
    const CpuSet& stored = plan->containers[container].container.stored.cpus;
    return stored.empty() ? plan->snapshot->layout->machine.online : stored;
  }
};

}  // namespace dra_cpu::enforce
