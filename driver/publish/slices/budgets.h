// The scheduler counts each device alone, so three levels would promise every CPU three times. An
// admission policy therefore charges each request to budget devices too, whose capacity is fixed.
#pragma once

#include <vector>

#include "allocator/types.h"

namespace dra_cpu::slices {

// Sockets and NUMA nodes that overlap, directly or through others. Usually that is one socket.
struct BudgetGroup {
  int id = 0;  // That of its lowest socket.
  CpuSet cpus;
  int grantable = 0;
};

// `groups` is in the allocator's order.
std::vector<BudgetGroup> BudgetGroups(const std::vector<allocator::Group>& groups);

}  // namespace dra_cpu::slices
