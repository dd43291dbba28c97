// Requests for complete cores on a node that grants single CPUs.
#pragma once

#include <functional>
#include <map>
#include <span>

#include "allocator/board.h"

namespace dra_cpu::allocator {

// How many cores there are of each width, widest first.
using CoreStock = std::map<int, int, std::greater<>>;

// Whether some of the cores have exactly `cpu_count` threads between them.
bool CanAddUp(const CoreStock& stock, int cpu_count);

struct CoreNeed {
  int tenant = 0;
  int cpu_count = 0;
};

// Gives each tenant complete cores with exactly that many threads, trying first those that move the
// fewest CPUs. This is a packing problem, so the search gives up after a fixed number of dead ends.
// Fails like Obtain().
[[nodiscard]] bool ObtainWholeCores(Board& board, std::span<const CoreNeed> needs);

}  // namespace dra_cpu::allocator
