#pragma once

#include <ostream>

#include "driver/base/json.h"

namespace dra_cpu::cli {

// The `claims` of `top -o json` as a table, with their nodes if they name any.
void PrintUsage(std::ostream& out, const Json& claims);

}  // namespace dra_cpu::cli
