#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "allocator/allocator.h"
#include "driver/config/config.h"
#include "driver/model/claim.h"
#include "topology/machine.h"

namespace dra_cpu::ledger {

// What each CPU of a machine is for. All sets hold online CPUs only.
struct Layout {
  Machine machine;
  CpuSet reserved;     // For the host.
  CpuSet off_limits;   // Those that the kubepods cgroup lacks. Some may be reserved too.
  CpuSet floor;        // Never granted and never empty.
  CpuSet fixed_floor;  // The floor without the shared parts of claims, which come and go.
  CpuSet shareable;    // The shared pool while nothing is taken. Includes the floor.
  allocator::Allocator allocator;
  Config config;
};

// Applies `config` to `machine`. The floor stays off `held` CPUs while there is another way: if
// none is configured, or none of it is usable, it is the lowest shareable CPU that is not held.
// `off_limits` CPUs are neither granted nor shared, and never cause an error: if pods may use only
// reserved CPUs the floor is one of those, and a set that leaves no CPU at all is ignored.
// `shared_parts` join the floor, as far as they can be shared.
absl::StatusOr<std::shared_ptr<const Layout>> MakeLayout(Machine machine, const Config& config,
                                                         const CpuSet& held = {},
                                                         const CpuSet& off_limits = {},
                                                         const CpuSet& shared_parts = {});

// What is odd about a usable layout, with the fix; or nothing.
std::string LayoutWarning(const Layout& layout);

// The node at one moment. Immutable, so threads share it freely.
struct Snapshot {
  std::shared_ptr<const Layout> layout;
  model::Ledger ledger;

  // By claim UID: CPUs that it holds though they went offline or were reserved, and cannot leave.
  std::map<std::string, CpuSet> stranded;

  bool moves_allowed = true;  // False where nothing could re-pin a container.
  uint64_t revision = 0;      // Rises with each change, for as long as the daemon runs.
};

// The CPUs that nobody but their holders may run on: those in the ledger, and the other threads of
// cores that were granted whole. Such threads appear when SMT is turned on under a claim.
CpuSet ClaimedCpus(const Machine& machine, const Config& config, const model::Ledger& ledger);
CpuSet ClaimedCpus(const Snapshot& snapshot);

// Every grant, in the ledger's order, with the facts from which allocator::MayMove() decides.
// `idle` has the UIDs of claims that are known to have no live container.
// One more holding, of no group, may follow them: the new threads of cores that were granted whole.
std::vector<allocator::Holding> Holdings(const Snapshot& snapshot,
                                         const std::set<std::string>& idle = {});

}  // namespace dra_cpu::ledger
