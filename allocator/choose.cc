#include "allocator/choose.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "allocator/within_cell.h"

namespace dra_cpu::allocator {
namespace {

// A choice in progress. There are always at least as many candidates as are missing.
class Selection {
 public:
  Selection(const Board& board, Slots candidates, int count)
      : board_(board), candidates_(std::move(candidates)), missing_(count) {}

  const Slots& chosen() const { return chosen_; }

  template <typename Rule>
  bool CanSatisfy(const Rule& rule) const {
    return std::ranges::count_if(candidates_, rule) >= missing_;
  }

  template <typename Rule>
  void Favor(const Rule& rule) {
    if (CanSatisfy(rule)) {
      std::erase_if(candidates_, [&](int slot) { return !rule(slot); });
    } else {
      TakeAll(rule);
    }
  }

  // Favors the sockets, then the nodes, caches and cores of `anchors`.
  void StayNear(const Slots& anchors) {
    if (anchors.empty()) return;
    for (int Slot::* field : {&Slot::socket, &Slot::node, &Slot::l3, &Slot::core}) {
      CpuSet near;
      for (int slot : anchors) near.Add(board_.slot(slot).*field);
      Favor([&](int slot) { return near.Contains(board_.slot(slot).*field); });
    }
  }

  Slots Pack() && {
    const std::vector<Room> room = CountRoom();
    const bool one_node = std::ranges::any_of(
        board_.model().cells, [&](const Cell& cell) { return room[cell.node].total >= missing_; });
    UseFewest(one_node ? Level::kNuma : Level::kSocket, room);
    UseFewest(one_node ? Level::kSocket : Level::kNuma, CountRoom());
    const Slots rest = ChooseWithinCell(board_, candidates_, missing_);
    chosen_.insert(chosen_.end(), rest.begin(), rest.end());
    return std::move(chosen_);
  }

  // Deals the missing slots out to the nodes in turn, always to the one that has the fewest.
  Slots SpreadOut(const Slots& owned, int stride) && {
    std::vector<Share> shares = Shares(owned);
    for (; missing_ > 0; --missing_) {
      ++std::ranges::min_element(shares, {}, [&](const Share& share) {
          const auto left = std::ssize(share.candidates) - share.dealt;
          const bool mid_stride = share.dealt % stride != 0;
          return std::tuple(left == 0, !mid_stride, share.had + share.dealt, share.memoryless,
                            -left);
        })->dealt;
    }
    for (Share& share : shares) {
      if (share.dealt == 0) continue;
      const Slots part = Selection(board_, std::move(share.candidates), share.dealt).Pack();
      chosen_.insert(chosen_.end(), part.begin(), part.end());
    }
    return std::move(chosen_);
  }

 private:
  // The candidates in a socket or node.
  struct Room {
    int total = 0;
    int in_one_cache = 0;  // The most that any of its L3 caches has.
  };

  struct Share {
    Slots candidates;
    bool memoryless = false;
    int had = 0;
    int dealt = 0;
  };

  std::vector<Share> Shares(const Slots& owned) const {
    std::vector<Share> shares(board_.model().groups.size());
    for (size_t i = 0; i < shares.size(); ++i) shares[i].memoryless = board_.model().memoryless[i];
    for (int slot : candidates_) shares[board_.slot(slot).node].candidates.push_back(slot);
    for (int slot : owned) ++shares[board_.slot(slot).node].had;
    std::erase_if(shares, [](const Share& share) { return share.candidates.empty(); });
    return shares;
  }

  template <typename Rule>
  void TakeAll(const Rule& rule) {
    missing_ -= static_cast<int>(std::erase_if(candidates_, [&](int slot) {
      if (!rule(slot)) return false;
      chosen_.push_back(slot);
      return true;
    }));
  }

  // By group.
  std::vector<Room> CountRoom() const {
    std::vector<Room> room(board_.model().groups.size());
    for (auto run = candidates_.begin(); run != candidates_.end();) {
      const Slot& first = board_.slot(*run);
      const auto end = std::find_if(run, candidates_.end(), [&](int slot) {
        return board_.slot(slot).l3 != first.l3 || board_.slot(slot).cell != first.cell;
      });
      const int size = static_cast<int>(end - run);
      for (int group : {first.socket, first.node}) {
        room[group].total += size;
        room[group].in_one_cache = std::max(room[group].in_one_cache, size);
      }
      run = end;
    }
    return room;
  }

  // Empties the roomiest groups of a level until one can hold the rest, and narrows to the tightest
  // that can. The tightest node tends to have only scraps, so one with room in a single cache wins.
  void UseFewest(Level level, const std::vector<Room>& room) {
    const Model& model = board_.model();
    const std::vector<bool> memoryless = LacksMemory();
    std::vector<int> groups;
    for (int i = 0; i < std::ssize(room); ++i) {
      if (room[i].total > 0 && model.groups[i].id.level == level) groups.push_back(i);
    }
    if (groups.size() == 1) return;
    std::ranges::sort(groups, {},
                      [&](int i) { return std::tuple(-room[i].total, memoryless[i], i); });

    CpuSet emptied;
    auto group = groups.begin();
    int rest = missing_;
    for (; room[*group].total < rest; ++group) {
      emptied.Add(*group);
      rest -= room[*group].total;
    }
    const int last = *std::ranges::min_element(group, groups.end(), {}, [&](int i) {
      const bool spans_caches = level == Level::kNuma && room[i].in_one_cache < rest;
      return std::tuple(room[i].total < rest, memoryless[i], spans_caches, room[i].total, i);
    });

    const auto field = level == Level::kSocket ? &Slot::socket : &Slot::node;
    if (!emptied.empty()) {
      TakeAll([&](int slot) { return emptied.Contains(board_.slot(slot).*field); });
    }
    std::erase_if(candidates_, [&](int slot) { return board_.slot(slot).*field != last; });
  }

  // By group. A socket lacks memory if all its nodes do.
  std::vector<bool> LacksMemory() const {
    const Model& model = board_.model();
    std::vector<bool> lacks(model.groups.size(), true);
    for (const Cell& cell : model.cells) {
      if (!model.memoryless[cell.node]) lacks[cell.node] = lacks[cell.socket] = false;
    }
    return lacks;
  }

  const Board& board_;
  Slots candidates_;
  int missing_;
  Slots chosen_;
};

}  // namespace

bool IsPreferred(const Board& board, int tenant, int slot) {
  const CpuSet& preferred = *board.tenant(tenant).preferred;
  return std::ranges::all_of(board.cpus(slot), [&](int cpu) { return preferred.Contains(cpu); });
}

Slots Choose(const Board& board, int tenant, Slots candidates, int count, int stride) {
  if (std::ssize(candidates) <= count) return candidates;
  const Tenant& wishes = board.tenant(tenant);
  Selection selection(board, std::move(candidates), count);

  if (!wishes.preferred->empty() && wishes.spread == Spread::kNone) {
    // A request that cannot be aligned is better off compact than partly aligned.
    const auto preferred = [&](int slot) { return IsPreferred(board, tenant, slot); };
    if (!board.IsRequest(tenant) || selection.CanSatisfy(preferred)) selection.Favor(preferred);
  }
  if (!board.model().isolated.empty()) {
    const Isolated wanted = wishes.isolation == Isolation::kAvoid ? Isolated::kNo : Isolated::kYes;
    selection.Favor([&](int slot) { return board.slot(slot).isolated == wanted; });
  }

  Slots anchors = board.OwnedBy(tenant, wishes.reach);
  anchors.insert(anchors.end(), selection.chosen().begin(), selection.chosen().end());
  if (wishes.spread == Spread::kNuma) return std::move(selection).SpreadOut(anchors, stride);
  selection.StayNear(anchors);
  return std::move(selection).Pack();
}

}  // namespace dra_cpu::allocator
