// Why the scheduler has not allocated a claim.
#pragma once

#include <string>
#include <vector>

#include "driver/cli/cluster_capacity.h"

namespace dra_cpu::cli {

struct Obstacle {
  std::string cause;
  std::string fix;
};

// Whether the admission policy, and not the user, wrote this request.
bool IsBudgetRequest(const std::string& request_name);

// Whether a claim asks for CPUs. Classes that are not in `classes` are judged by their name.
bool AsksForCpus(const Json& claim, const std::vector<Json>& classes);

// What keeps the unallocated claims of one pod off every node. Selectors, constraints and taints
// are not evaluated, so finding nothing does not prove that the claims fit.
std::vector<Obstacle> ObstaclesToAllocation(const std::vector<Json>& claims,
                                            const ClusterObjects& cluster);

}  // namespace dra_cpu::cli
