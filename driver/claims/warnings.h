// Mistakes in a claim that do not keep it from being prepared.
#pragma once

#include <vector>

#include "driver/base/json.h"
#include "driver/claims/allocation.h"

namespace dra_cpu::claims {

inline constexpr char kCapacityNotSet[] = "CPUCapacityNotSet";

// For an allocated claim. Each reason comes once, and describes the first case found.
std::vector<ClaimWarning> WarningsAbout(const Json& claim);

}  // namespace dra_cpu::claims
