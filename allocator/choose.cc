#include "allocator/choose.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "allocator/selection.h"

namespace dra_cpu::allocator {
namespace {

// What all the steps of one choice share.
struct Chooser {
  const Board& board;
  int tenant;
  int stride;
  Slots owned;

  const Tenant& wishes() const { return board.tenant(tenant); }
};

// Some of the candidates, to which slots are being dealt.
struct Share {
  Slots candidates;
  int weight = 1;
  int reluctance = 0;  // Breaks a tie.
  int had = 0;
  int dealt = 0;
};

// Each slot goes to the share that has the fewest for its weight, while any has candidates left.
void Deal(std::vector<Share>& shares, int count, int stride) {
  for (; count > 0; --count) {
    Share& next = *std::ranges::min_element(shares, {}, [&](const Share& share) {
      const auto left = std::ssize(share.candidates) - share.dealt;
      const bool mid_stride = share.dealt % stride != 0;
      const double load = static_cast<double>(share.had + share.dealt) / share.weight;
      return std::tuple(left == 0, !mid_stride, load, -share.weight, share.reluctance, -left);
    });
    if (next.dealt == std::ssize(next.candidates)) return;
    ++next.dealt;
  }
}

void Append(Slots& to, const Slots& more) { to.insert(to.end(), more.begin(), more.end()); }

// The kernel balances no load to or from an isolated CPU, so a mix of both kinds serves a program
// badly, and one that took every ordinary CPU first would also drain the shared pool. A tenant that
// avoids isolated CPUs therefore takes them alone where only that keeps it to one kind.
void FavorOneKind(const Board& board, Isolation stance, const Slots& owned, Selection& selection) {
  const auto isolated = [&](int slot) { return board.slot(slot).isolated == Isolated::kYes; };
  const auto ordinary = [&](int slot) { return board.slot(slot).isolated == Isolated::kNo; };
  const bool only_isolated_is_pure =
      owned.empty() ? !selection.CanSatisfy(ordinary) : std::ranges::all_of(owned, isolated);
  if (stance != Isolation::kAvoid || (only_isolated_is_pure && selection.CanSatisfy(isolated))) {
    selection.Favor(isolated);
  } else {
    selection.Favor(ordinary);
  }
}

void FavorUndisturbed(const Chooser& chooser, Selection& selection) {
  const Board& board = chooser.board;
  if (const CpuSet& tickless = board.model().tickless; !tickless.empty()) {
    selection.Favor(
        [&](int slot) { return board.IsInside(slot, tickless) == chooser.wishes().tickless; });
  }
  if (const CpuSet* avoided = chooser.wishes().avoided) {
    selection.Favor([&](int slot) { return !board.IsInside(slot, *avoided); });
  }
  if (board.model().has_last_resort) {
    selection.Favor([&](int slot) { return !board.slot(slot).last_resort; });
  }
}

// Evenly over the NUMA nodes, starting with those next to the tenant's devices.
Slots SpreadOut(const Chooser& chooser, const Selection& selection, const Slots& anchors) {
  const Board& board = chooser.board;
  std::vector<Share> shares(board.model().groups.size());
  for (int slot : selection.candidates()) shares[board.slot(slot).node].candidates.push_back(slot);
  for (int slot : anchors) ++shares[board.slot(slot).node].had;
  for (size_t i = 0; i < shares.size(); ++i) {
    const bool far = !board.model().groups[i].cpus.Intersects(*chooser.wishes().preferred);
    shares[i].reluctance = (far ? 2 : 0) + (board.model().memoryless[i] ? 1 : 0);
  }
  Deal(shares, selection.missing(), chooser.stride);

  Slots chosen = selection.chosen();
  for (Share& share : shares) {
    if (share.dealt == 0) continue;
    Selection part(board, std::move(share.candidates), share.dealt);
    FavorUndisturbed(chooser, part);
    Append(chosen, std::move(part).Pack());
  }
  return chosen;
}

Slots ChooseUndivided(const Chooser& chooser, Slots candidates, int count) {
  if (std::ssize(candidates) <= count) return candidates;
  const Board& board = chooser.board;
  const Tenant& wishes = chooser.wishes();
  Selection selection(board, std::move(candidates), count);

  if (!wishes.preferred->empty() && wishes.spread == Spread::kNone) {
    // A request that cannot be aligned is better off compact than partly aligned.
    const auto preferred = [&](int slot) { return board.IsPreferred(chooser.tenant, slot); };
    if (!board.IsRequest(chooser.tenant) || selection.CanSatisfy(preferred))
      selection.Favor(preferred);
  }
  // Tickless CPUs are often isolated too, which must not keep those who want them away.
  const auto tickless = [&](int slot) { return board.IsInside(slot, board.model().tickless); };
  if (wishes.tickless && wishes.spread == Spread::kNone && selection.CanSatisfy(tickless)) {
    selection.Favor(tickless);
  }
  if (!board.model().isolated.empty())
    FavorOneKind(board, wishes.isolation, chooser.owned, selection);
  if (wishes.spread == Spread::kNone) FavorUndisturbed(chooser, selection);

  Slots anchors = chooser.owned;
  Append(anchors, selection.chosen());
  if (wishes.spread == Spread::kNuma) return SpreadOut(chooser, selection, anchors);
  selection.StayNear(anchors);
  return std::move(selection).Pack();
}

// Neighbourhoods can overlap, so the narrowest chooses first. What they cannot give comes last.
Slots ChooseDivided(const Chooser& chooser, Slots candidates, int count) {
  std::vector<Share> shares;
  for (const Neighbourhood& near : chooser.wishes().divided) {
    const auto inside = [&](int slot) { return chooser.board.IsInside(slot, near.cpus); };
    Share& share = shares.emplace_back(
        Share{.weight = near.devices,
              .had = static_cast<int>(std::ranges::count_if(chooser.owned, inside))});
    std::ranges::copy_if(candidates, std::back_inserter(share.candidates), inside);
  }
  Deal(shares, count, chooser.stride);
  std::ranges::stable_sort(shares, {}, [](const Share& share) { return share.candidates.size(); });

  Slots chosen;
  const auto choose_from = [&](Slots slots, int wanted) {
    std::erase_if(slots, [&](int slot) { return std::ranges::binary_search(chosen, slot); });
    if (wanted > 0) Append(chosen, ChooseUndivided(chooser, std::move(slots), wanted));
    std::ranges::sort(chosen);
  };
  for (Share& share : shares) choose_from(std::move(share.candidates), share.dealt);
  choose_from(std::move(candidates), count - static_cast<int>(chosen.size()));
  return chosen;
}

}  // namespace

Slots Choose(const Board& board, int tenant, Slots candidates, int count, int stride) {
  if (std::ssize(candidates) <= count) return candidates;
  const Chooser chooser{board, tenant, stride, board.OwnedBy(tenant, board.tenant(tenant).reach)};
  return chooser.wishes().divided.empty() ? ChooseUndivided(chooser, std::move(candidates), count)
                                          : ChooseDivided(chooser, std::move(candidates), count);
}

}  // namespace dra_cpu::allocator
