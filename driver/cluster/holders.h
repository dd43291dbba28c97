// Who holds the CPUs that a pod waits for.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "driver/cluster/claim_fit.h"

namespace dra_cpu::cluster {

inline constexpr size_t kMaxHoldersShown = 10;

struct Holder {
  std::string name_space;
  std::string claim;
  std::string pod;  // The first that the claim is reserved for; empty if there is none.
  std::string node;
  int64_t cpus = 0;
  std::optional<int64_t> priority;  // Of the pod, if it was read.
};

// The claims with CPUs on the nodes of `cluster`'s slices, largest first, but for those of `pod`.
std::vector<Holder> FindHolders(const ClusterObjects& cluster, const Json& pod);

// Names the first kMaxHoldersShown, and says which have a lower priority than `pod`.
Obstacle HoldersObstacle(const std::vector<Holder>& holders, const Json& pod);

}  // namespace dra_cpu::cluster
