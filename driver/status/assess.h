#pragma once

#include "driver/enforce/observation.h"
#include "driver/model/board.h"
#include "driver/status/node_status.h"

namespace dra_cpu::status {

// The node's status, from a pass of the loop and what the other parts last reported. No I/O.
NodeStatus Assess(const enforce::Observation& seen, const model::Outcomes& outcomes);

}  // namespace dra_cpu::status
