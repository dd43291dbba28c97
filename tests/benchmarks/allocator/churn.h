#pragma once

#include <string_view>

#include "topology/machine.h"

namespace dra_cpu::allocator {

// Runs a long seeded churn of claims at 80% load, once with the allocator and once taking the
// lowest free CPUs, and prints a Markdown table row for each. The columns are: machine, method,
// claims inside one NUMA node, claims in the fewest possible L3 caches, split cores, grants with a
// needless split core and with a needless cache, CPUs moved per grant, claims refused.
void PrintChurn(std::string_view name, const Machine& machine);

}  // namespace dra_cpu::allocator
