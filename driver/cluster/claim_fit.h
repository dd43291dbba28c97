// Why the scheduler has not allocated a claim.
#pragma once

#include <string>
#include <vector>

#include "driver/cluster/capacity.h"

namespace dra_cpu::cluster {

struct Obstacle {
  std::string cause;
  std::string fix;
  bool cpus_are_held = false;  // It would go if other claims ended.
};

// Whether an allocation result is CPUs, and not a budget charge, admin access or another driver's.
bool StandsForCpus(const Json& result);

// How many CPUs such a result is. One that names no amount counts as one.
int64_t CpusOfResult(const Json& result);

// Whether a claim asks for CPUs. Classes that are not in `classes` are judged by their name.
bool AsksForCpus(const Json& claim, const std::vector<Json>& classes);

// The CPUs that a claim's first choices ask for, judging classes by their name.
int64_t CpusAskedFor(const Json& claim);

// What keeps the unallocated claims of one pod off every node in `cluster`'s slices. The claims'
// selectors and constraints are not evaluated, so finding nothing does not prove that they fit.
// `scope` is empty, or says after the word "node" which nodes those are.
std::vector<Obstacle> ObstaclesToAllocation(const std::vector<Json>& claims,
                                            const ClusterObjects& cluster,
                                            const std::string& scope);

}  // namespace dra_cpu::cluster
