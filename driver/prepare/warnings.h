// Mistakes in a claim that do not keep it from being prepared.
#pragma once

#include "driver/base/json.h"
#include "driver/model/finding.h"

namespace dra_cpu::prepare {

// For an allocated claim. Each reason comes once, and describes the first case found.
model::Findings WarningsAbout(const Json& claim);

}  // namespace dra_cpu::prepare
