// Where a claim does not have what it asked for. Each finding names the claim, and no pod yet.
#pragma once

#include "driver/ledger/layout.h"
#include "driver/model/finding.h"

namespace dra_cpu::ledger {

// For a new or moved claim: CPUs that are not next to its other devices, or a device with too few.
std::optional<model::Finding> FindMisalignment(const Layout& layout, const model::Claim& claim);

// For a moved claim: a spread over NUMA nodes that is not even.
std::optional<model::Finding> FindUnevenSpread(const Layout& layout, const model::Claim& claim);

// For a new claim: it took CPUs from a shared pool that is now smaller than the isolated CPUs which
// are idle or its own.
std::optional<model::Finding> FindPoolCost(const Snapshot& snapshot, const model::Claim& claim);

// The claims that are stranded, and those whose NUMA node has less memory than its claims hold.
model::Findings FindLosses(const Snapshot& snapshot);

}  // namespace dra_cpu::ledger
