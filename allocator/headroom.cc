#include "allocator/headroom.h"

#include <algorithm>
#include <utility>

namespace dra_cpu::allocator {
namespace {

// The chains of chain.h, on counts alone. Sockets and nodes are the vertices of a graph whose edges
// are cells, and a group gains a slot when the group at a cell's other end gives one up.
//
// A machine holding can go anywhere, so its slots count as spare, and the total of free slots caps
// the answer. A search thus never leaves the sockets and nodes that overlap its group.
class CellFlow {
 public:
  explicit CellFlow(const Board& board)
      : model_(board.model()), loads_(model_.cells.size()), visits_(model_.groups.size()) {
    for (int i = 0; i < board.slot_count(); ++i) {
      Load& load = loads_[board.slot(i).cell];
      if (board.owner(i) == kFree) {
        ++free_;
        ++load.spare;
      } else if (board.CanVacate(i)) {
        const int group = board.tenant(board.owner(i)).reach.group;
        ++(group == kMachineGroup ? load.spare : Share(board.slot(i).cell, group));
      }
    }
  }

  int Headroom(int group) {
    if (group == kMachineGroup) return free_;
    int total = 0;
    while (total < free_) {
      ++search_;
      const int gained = Gain(group, free_ - total);
      if (gained == 0) break;
      total += gained;
    }
    for (; !undo_.empty(); undo_.pop_back()) loads_[undo_.back().first] = undo_.back().second;
    return total;
  }

 private:
  struct Load {
    int spare = 0;
    int of_socket = 0;  // Slots that its socket's holdings would trade.
    int of_node = 0;
  };

  int& Share(int cell, int group) {
    return group == model_.cells[cell].socket ? loads_[cell].of_socket : loads_[cell].of_node;
  }

  // Finds `group` up to `limit` more slots, depth first.
  int Gain(int group, int limit) {
    visits_[group] = search_;
    int gained = 0;
    for (int cell : model_.cells_of[group]) {
      if (gained == limit) break;
      const Cell& ends = model_.cells[cell];
      const int other = ends.socket == group ? ends.node : ends.socket;
      const int spare = std::min(limit - gained, loads_[cell].spare);
      const int wanted = std::min(limit - gained - spare, Share(cell, other));
      undo_.emplace_back(cell, loads_[cell]);
      loads_[cell].spare -= spare;
      const int traded = wanted > 0 && visits_[other] != search_ ? Gain(other, wanted) : 0;
      Share(cell, other) -= traded;
      Share(cell, group) += spare + traded;
      gained += spare + traded;
    }
    return gained;
  }

  const Model& model_;
  int free_ = 0;
  std::vector<Load> loads_;
  std::vector<std::pair<int, Load>> undo_;
  std::vector<int> visits_;  // The last search that reached each group.
  int search_ = 0;
};

}  // namespace

std::vector<int> Headrooms(const Board& board) {
  CellFlow flow(board);
  std::vector<int> headrooms(board.model().groups.size());
  for (int i = 0; i < std::ssize(headrooms); ++i) headrooms[i] = flow.Headroom(i);
  return headrooms;
}

}  // namespace dra_cpu::allocator
