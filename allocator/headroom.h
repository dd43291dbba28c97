#pragma once

#include <vector>

#include "allocator/board.h"

namespace dra_cpu::allocator {

// For each group, how many slots Obtain() could find for a new tenant on a board of holdings.
std::vector<int> Headrooms(const Board& board);

}  // namespace dra_cpu::allocator
