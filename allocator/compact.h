// Choosing the fewest caches, and in them the fewest split cores.
#pragma once

#include <compare>
#include <span>
#include <vector>

#include "allocator/board.h"

namespace dra_cpu::allocator {

using SlotRun = std::span<const int>;

// Cuts `slots` wherever `field` or the cell changes.
std::vector<SlotRun> Runs(const Board& board, SlotRun slots, int Slot::* field);

// What is wrong with a choice. Lower is better.
struct Scatter {
  int caches = 0;   // A cache counts once for each cell that it is in.
  int split = 0;    // Cores of which it has only a part.
  int broken = 0;   // Those of them that were free as a whole.
  int offered = 0;  // The candidates in its caches, so that roomy caches are spared.

  friend auto operator<=>(const Scatter&, const Scatter&) = default;
};

// Picks the `count` of `candidates` with the least Scatter; on a tie, the earliest. There are at
// least that many, and those of a cache stand together, as do those of a core.
//
// With 3, 128 and 131 free in one cache and 13 and 141 in another, where siblings are 128 apart, a
// count of 4 gets 3, 131, 13 and 141. Emptying the larger cache first would split two cores.
Slots ChooseCompactly(const Board& board, SlotRun candidates, int count);

// That of the same choice.
Scatter LeastScatter(const Board& board, SlotRun candidates, int count);

}  // namespace dra_cpu::allocator
