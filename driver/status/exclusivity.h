#pragma once

#include "driver/enforce/observation.h"

namespace dra_cpu::status {

// The errors of a pass: holders that lack their CPUs or share them, and claims that no container
// names.
model::Findings FindExclusivityErrors(const enforce::Observation& seen);

}  // namespace dra_cpu::status
