#pragma once

#include <ostream>

#include "driver/base/json.h"

namespace dra_cpu::cli {

// The `claims` of `top -o json` as a table. With the plugin's `nodes` it has a column for them, and
// a row for each that did not answer.
void PrintUsage(std::ostream& out, const Json& claims, const Json& nodes = Json());

}  // namespace dra_cpu::cli
