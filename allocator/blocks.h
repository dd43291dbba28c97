// Requests for blocks: complete caches, or complete cores on a node that grants single CPUs.
#pragma once

#include <functional>
#include <map>
#include <span>

#include "allocator/board.h"

namespace dra_cpu::allocator {

// How many blocks there are of each width, widest first.
using BlockStock = std::map<int, int, std::greater<>>;

// Whether some of the blocks are exactly `count` wide between them.
bool CanAddUp(const BlockStock& stock, int count);

struct BlockNeed {
  int tenant = 0;
  int slots = 0;
};

// Gives each tenant blocks with exactly that many slots, trying first those that move the
// fewest aligned CPUs, then the fewest of any kind. This is a packing problem, so the search gives
// up after a fixed number of dead ends. Fails like Obtain().
[[nodiscard]] bool ObtainBlocks(Board& board, std::span<const BlockNeed> needs);

}  // namespace dra_cpu::allocator
