#include "allocator/headroom.h"

#include <algorithm>
#include <tuple>

#include "allocator/chain.h"

namespace dra_cpu::allocator {
namespace {

// The chains themselves: each group's is what a request for everything has got when it fails.
std::vector<int> HeadroomsByTrial(const Board& board) {
  std::vector<int> headrooms;
  for (const Group& group : board.model().groups) {
    const Request everything{group.id};
    Board trial(board.model(), board.holdings(), {&everything, 1});
    const int tenant = trial.TenantOfRequest(0);
    std::ignore = Obtain(trial, tenant, trial.slot_count());
    headrooms.push_back(static_cast<int>(trial.OwnedBy(tenant, {}).size()));
  }
  return headrooms;
}

}  // namespace

// The chains of chain.h, on counts alone. A machine holding can go anywhere, so its slots count as
// spare, and the total of free slots caps every answer. A NUMA holding never makes room. That
// leaves a socket's holdings, which can leave one of its cells for the spare slots of the others.
// Counts do not tell where a holding can go that keeps to one type of core.
std::vector<int> Headrooms(const Board& board) {
  const Model& model = board.model();
  int free = 0;
  std::vector<int> spare(model.cells.size());
  std::vector<int> of_socket(model.cells.size());
  for (int i = 0; i < board.slot_count(); ++i) {
    const int cell = board.slot(i).cell;
    if (board.owner(i) == kFree) {
      ++free;
      ++spare[cell];
    } else if (board.CanVacate(i)) {
      const Reach& reach = board.tenant(board.owner(i)).reach;
      if (reach.core_type != CoreType::kAny) return HeadroomsByTrial(board);
      ++(reach.group == kMachineGroup ? spare : of_socket)[cell];
    }
  }

  std::vector<int> headrooms(model.groups.size());
  for (size_t i = 0; i < model.cells.size(); ++i) headrooms[model.cells[i].socket] += spare[i];
  for (size_t i = 0; i < model.cells.size(); ++i) {
    const Cell& cell = model.cells[i];
    headrooms[cell.node] += std::min(spare[i] + of_socket[i], headrooms[cell.socket]);
  }
  headrooms[kMachineGroup] = free;
  for (int& headroom : headrooms) headroom = std::min(headroom, free);
  return headrooms;
}

}  // namespace dra_cpu::allocator
