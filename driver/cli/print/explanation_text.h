#pragma once

#include <ostream>

#include "driver/base/json.h"

namespace dra_cpu::cli {

// The document of cluster::ExplainPod() as a few plain lines.
void PrintExplanation(std::ostream& out, const Json& explanation);

}  // namespace dra_cpu::cli
