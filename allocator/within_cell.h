#pragma once

#include <span>
#include <vector>

#include "allocator/board.h"

namespace dra_cpu::allocator {

using SlotRun = std::span<const int>;

// Cuts `slots` wherever `field` changes.
std::vector<SlotRun> Runs(const Board& board, SlotRun slots, int Slot::* field);

// Picks `count` of `candidates`, which lie in one cell and are at least that many. In order, it
// wants the fewest L3 caches, whole cores, odd threads in cores that are already split, one core
// type, and the fullest cache. The answer is in no order.
Slots ChooseWithinCell(const Board& board, SlotRun candidates, int count);

}  // namespace dra_cpu::allocator
