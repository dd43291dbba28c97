#pragma once

#include "allocator/board.h"

namespace dra_cpu::allocator {

// Picks the `count` slots of `candidates` that suit `tenant` best, or all if there are no more.
// `stride` is how many slots a spread tenant takes from a node at a time. The answer is in no
// order.
//
// Each rule narrows the candidates to those that satisfy it. If too few do, all those are taken and
// the later rules choose the rest. In order: the preferred CPUs, the tenant's stance on isolated
// CPUs, nearness to what it has, one NUMA node or else the fewest sockets, then caches and cores.
Slots Choose(const Board& board, int tenant, Slots candidates, int count, int stride = 1);

// Whether all of a slot's CPUs are among those that `tenant` prefers.
bool IsPreferred(const Board& board, int tenant, int slot);

}  // namespace dra_cpu::allocator
