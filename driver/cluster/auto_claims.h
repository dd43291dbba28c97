// A pod's automatic claims, as the daemon shows them on the pod, and why it has none.
#pragma once

#include <vector>

#include "driver/cluster/claim_fit.h"

namespace dra_cpu::cluster {

// What a claim's status would hold. Null if the pod shows none, or has finished.
Json AutoClaimData(const Json& pod);

// For a pod with no CPU claim of its own. Nothing if it does not look meant to be pinned.
std::vector<Obstacle> ObstaclesToAutoClaims(const Json& pod);

}  // namespace dra_cpu::cluster
