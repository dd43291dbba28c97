#pragma once

#include "topology/machine.h"

namespace dra_cpu::allocator {

// What a grant has beyond the best choice.
struct Waste {
  int splits = 0;  // Beyond the best with as few caches.
  int caches = 0;
};

// Compares `grant` with every choice among `free` in any one NUMA node or, if it spans several, in
// those same nodes. Cores have two threads. It shares no code with the allocator.
Waste WasteOf(const Machine& machine, const CpuSet& free, const CpuSet& grant);

}  // namespace dra_cpu::allocator
