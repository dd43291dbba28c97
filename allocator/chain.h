// Making room by moving tenants.
//
// When a tenant finds nothing free within its reach, others there can step aside into their own
// reach, where again others can step aside, until somebody finds free slots. Such a chain is an
// augmenting path of a bipartite matching, so when none is left, no arrangement fits.
#pragma once

#include "allocator/board.h"

namespace dra_cpu::allocator {

// Gives `tenant` `count` more slots: free ones, then those that the shortest chains vacate.
// A chain that takes a holding from its preferred CPUs is longer than any that does not.
// On failure the board is left half changed, for the caller to roll back.
[[nodiscard]] bool Obtain(Board& board, int tenant, int count);

// Gives `tenant` these very slots, and their owners others. Fails like Obtain().
[[nodiscard]] bool Seize(Board& board, int tenant, const Slots& slots);

}  // namespace dra_cpu::allocator
