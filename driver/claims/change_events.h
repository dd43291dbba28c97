#pragma once

#include <string>
#include <vector>

#include "driver/claims/pod_event.h"
#include "driver/state/keeper.h"
#include "driver/state/pod.h"

namespace dra_cpu::claims {

// The claims that `change` has granted their CPUs.
std::vector<const state::Claim*> NewGrants(const state::Change& change);

// What the claims' pods should hear of a change to the ledger.
std::vector<PodEvent> EventsOf(const state::Change& change, const state::Pods& pods);

}  // namespace dra_cpu::claims
