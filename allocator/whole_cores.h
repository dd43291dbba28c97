// Requests for complete cores on a node that grants single CPUs.
#pragma once

#include <functional>
#include <map>

#include "allocator/board.h"

namespace dra_cpu::allocator {

// How many cores there are of each width, widest first.
using CoreStock = std::map<int, int, std::greater<>>;

// Whether some of the cores have exactly `cpu_count` threads between them.
bool CanAddUp(const CoreStock& stock, int cpu_count);

// Gives `tenant` complete cores with exactly `cpu_count` threads, moving the fewest CPUs it can.
// Fails like Obtain().
[[nodiscard]] bool ObtainWholeCores(Board& board, int tenant, int cpu_count);

}  // namespace dra_cpu::allocator
