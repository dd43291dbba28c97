// Where a claim does not have what it asked for. Each text completes "claim NAME ..." and has the
// fix, or is empty if all is well.
#pragma once

#include <map>
#include <string>

#include "driver/state/layout.h"

namespace dra_cpu::state {

// For a new or moved claim: CPUs that are not next to its other devices, or a device with too few.
std::string MisalignmentWarning(const Layout& layout, const Claim& claim);

// For a moved claim: a spread over NUMA nodes that is not even.
std::string UnevenSpreadWarning(const Layout& layout, const Claim& claim);

// For a claim that is stranded on `lost`.
std::string StrandingWarning(const Layout& layout, const Claim& claim, const CpuSet& lost);

// By UID, the claims whose NUMA node has less memory than its claims hold.
std::map<std::string, std::string> MemoryWarnings(const Snapshot& snapshot);

}  // namespace dra_cpu::state
