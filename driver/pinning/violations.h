// Where the node falls short of its plan, as far as that harms a holder.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "driver/pinning/node_plan.h"

namespace dra_cpu::pinning {

// What the kernel says about one container.
struct Reading {
  std::optional<CpuSet> cpus;  // Unset if its cgroup could not be read.

  // Why it is not as planned, or cannot be read, with the fix. Empty if all is well, and during the
  // first moments of a repair.
  std::string fault;

  bool being_updated = false;  // The runtime is yet to try an update that the container needs.
};

// A plan, and what the node had just after it was enforced.
struct Observation {
  std::shared_ptr<const NodePlan> plan;
  std::vector<Reading> readings;  // One for each of the plan's containers.

  // CPUs that an outdated update, which the runtime is still working on, is about to hand out.
  CpuSet incoming;

  // Where a container runs: by its cgroup or, failing that, by the runtime's stored spec.
  const CpuSet& LikelyCpus(size_t container) const;
};

struct Violation {
  state::ObjectRef pod;  // The holder's.
  std::vector<std::string> claim_uids;
  std::string reason;   // kCpusNotExclusive or kCpusNotPinned.
  std::string message;  // With the cause and the fix.

  std::string ToString() const { return "pod " + pod.ToString() + ": " + message; }
};

// Unless `inherited_affinity` is empty, the runtime starts every container's processes with it.
std::vector<Violation> FindViolations(const Observation& seen, const CpuSet& inherited_affinity);

// Whether `claim` is in the plan, and all who could be made to leave its CPUs have left them.
bool IsVacated(const Observation& seen, const state::Claim& claim);

// The UIDs of the claims in `held`, sorted.
std::vector<std::string> ClaimUidsOf(const Held& held);

}  // namespace dra_cpu::pinning
