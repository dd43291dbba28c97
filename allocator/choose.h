#pragma once

#include "allocator/board.h"

namespace dra_cpu::allocator {

// Picks the `count` slots of `candidates` that suit `tenant` best, or all if there are no more.
// `stride` is how many slots a spread or divided tenant takes from one place at a time. The answer
// is in no order.
//
// Each rule narrows the candidates to those that satisfy it. If too few do, all those are taken and
// the later rules choose the rest. In order: the preferred CPUs, the tenant's stance on isolated
// CPUs, those that are neither avoided nor a last resort, nearness to what it has, and then
// Selection::Pack().
Slots Choose(const Board& board, int tenant, Slots candidates, int count, int stride = 1);

}  // namespace dra_cpu::allocator
