// What the daemon has read from a pod's containers, as it stands in the status of their claims.
#pragma once

#include <string>
#include <vector>

#include "driver/cluster/claim_fit.h"
#include "driver/cluster/pod_facts.h"

namespace dra_cpu::cluster {

struct Observed {
  Json containers = Json::array();  // Each has a `name` and `mixed`, and a `cpuset` if it was read.
  std::vector<Obstacle> obstacles;
  std::string gap;  // Unless empty: why there may be more.
};

Observed ObservedOfPod(const PodFacts& facts);

}  // namespace dra_cpu::cluster
