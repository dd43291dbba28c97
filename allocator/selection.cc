#include "allocator/selection.h"

#include <optional>
#include <tuple>

#include "allocator/compact.h"

namespace dra_cpu::allocator {
namespace {

// By group. A socket lacks memory if all its nodes do.
std::vector<bool> LacksMemory(const Model& model) {
  std::vector<bool> lacks(model.groups.size(), true);
  for (const Cell& cell : model.cells) {
    if (!model.memoryless[cell.node]) lacks[cell.node] = lacks[cell.socket] = false;
  }
  return lacks;
}

// They are seldom candidates, but a group that has them is emptier all the same.
int FreeLastResorts(const Board& board, int group) {
  return static_cast<int>(
      std::ranges::count_if(board.OwnedBy(kFree, {.group = group}),
                            [&](int slot) { return board.slot(slot).last_resort; }));
}

}  // namespace

void Selection::StayNear(const Slots& anchors) {
  if (anchors.empty()) return;
  for (int Slot::* field : {&Slot::socket, &Slot::node, &Slot::l3, &Slot::core}) {
    CpuSet near;
    for (int slot : anchors) near.Add(board_.slot(slot).*field);
    Favor([&](int slot) { return near.Contains(board_.slot(slot).*field); });
  }
}

Slots Selection::Pack() && {
  const std::vector<int> room = CountRoom();
  const bool one_node = std::ranges::any_of(
      board_.model().cells, [&](const Cell& cell) { return room[cell.node] >= missing_; });
  Slots roomiest;
  UseFewest(one_node ? Level::kNuma : Level::kSocket, room, roomiest);
  UseFewest(one_node ? Level::kSocket : Level::kNuma, CountRoom(), roomiest);

  // The groups are settled, but the roomiest need not give their odd threads.
  candidates_.insert(candidates_.begin(), roomiest.begin(), roomiest.end());
  missing_ += static_cast<int>(roomiest.size());
  for (int type = 0; type + 1 < board_.model().core_types; ++type) {
    Favor([&](int slot) { return board_.slot(slot).core_type == type; });
  }
  const Slots rest = ChooseCompactly(board_, candidates_, missing_);
  chosen_.insert(chosen_.end(), rest.begin(), rest.end());
  return std::move(chosen_);
}

// The candidates, by group.
std::vector<int> Selection::CountRoom() const {
  std::vector<int> room(board_.model().groups.size());
  for (int slot : candidates_) {
    ++room[board_.slot(slot).socket];
    ++room[board_.slot(slot).node];
  }
  return room;
}

// Sets the roomiest groups of a level aside until one can hold the rest, and narrows to the highest
// that can. A tighter fit lower down may be promised to a NUMA request that is yet to arrive.
void Selection::UseFewest(Level level, const std::vector<int>& room, Slots& roomiest) {
  const Model& model = board_.model();
  std::vector<int> groups;
  for (int i = 0; i < std::ssize(room); ++i) {
    if (room[i] > 0 && model.groups[i].id.level == level) groups.push_back(i);
  }
  if (groups.size() == 1) return;
  const std::vector<bool> memoryless = LacksMemory(model);
  std::ranges::sort(groups, {},
                    [&](int i) { return std::tuple(-room[i], memoryless[i], -model.position[i]); });

  CpuSet emptied;
  int rest = missing_;
  for (auto group = groups.begin(); room[*group] < rest; ++group) {
    emptied.Add(*group);
    rest -= room[*group];
  }
  std::erase_if(groups, [&](int i) { return emptied.Contains(i) || room[i] < rest; });
  const auto fitness = [&](int i) {
    const int emptiness = model.fill == Fill::kSpread ? room[i] + FreeLastResorts(board_, i) : 0;
    return std::pair(static_cast<bool>(memoryless[i]), -emptiness);
  };
  const auto fittest = fitness(std::ranges::min(groups, {}, fitness));
  std::erase_if(groups, [&](int i) { return fitness(i) != fittest; });
  std::ranges::sort(groups, {}, [&](int i) { return -model.position[i]; });
  const int last = level == Level::kNuma ? MostCompactNode(groups, rest) : groups.front();

  const auto field = level == Level::kSocket ? &Slot::socket : &Slot::node;
  if (!emptied.empty()) {
    MoveAll([&](int slot) { return emptied.Contains(board_.slot(slot).*field); }, roomiest);
  }
  std::erase_if(candidates_, [&](int slot) { return board_.slot(slot).*field != last; });
}

// The highest node tends to have only scraps. So of `nodes`, this is the first that needs the
// fewest slow cores, then caches, then split cores.
int Selection::MostCompactNode(const std::vector<int>& nodes, int count) const {
  if (nodes.size() == 1) return nodes.front();
  const std::tuple ideal(0, 1, count % board_.model().common_width == 0 ? 0 : 1);
  std::optional<std::pair<std::tuple<int, int, int>, int>> best;
  Slots inside;
  for (const int node : nodes) {
    inside.clear();
    int slow = count;
    for (int slot : candidates_) {
      if (board_.slot(slot).node != node) continue;
      inside.push_back(slot);
      if (board_.slot(slot).core_type == 0) --slow;
    }
    const Scatter scatter = LeastScatter(board_, inside, count);
    const std::tuple flaws(std::max(slow, 0), scatter.caches, scatter.split);
    if (!best || flaws < best->first) best = {flaws, node};
    if (flaws == ideal) break;
  }
  return best->second;
}

}  // namespace dra_cpu::allocator
