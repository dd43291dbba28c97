#include "allocator/whole_cores.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "allocator/chain.h"
#include "allocator/choose.h"
#include "allocator/within_cell.h"

namespace dra_cpu::allocator {
namespace {

// Among any `width` narrower cores, some add up to a multiple of `width` and can be traded for
// cores of that width. So only the `width` largest numbers of the widest cores need trying.
bool CanAddUpFrom(CoreStock::const_iterator widest, CoreStock::const_iterator end, int cpu_count) {
  if (cpu_count <= 0 || widest == end) return cpu_count == 0;
  const auto [width, available] = *widest;
  const int most = std::min(available, cpu_count / width);
  for (int used = most; used >= 0 && used > most - width; --used) {
    if (CanAddUpFrom(std::next(widest), end, cpu_count - used * width)) return true;
  }
  return false;
}

bool IsWholeCore(const Board& board, SlotRun threads) {
  return std::ssize(threads) == board.slot(threads.front()).core_width;
}

// The usual placement rules, on free cores. With cores of several widths they may miss the count.
bool TakeFreeCores(Board& board, int tenant, int cpu_count) {
  const Slots free = board.OwnedBy(kFree, board.tenant(tenant).reach);
  Slots candidates;
  int widest = 1;
  for (SlotRun core : Runs(board, free, &Slot::core)) {
    if (!IsWholeCore(board, core)) continue;
    candidates.insert(candidates.end(), core.begin(), core.end());
    widest = std::max(widest, static_cast<int>(core.size()));
  }
  Slots chosen = Choose(board, tenant, std::move(candidates), cpu_count, widest);
  std::ranges::sort(chosen);
  const auto whole = [&](SlotRun core) { return IsWholeCore(board, core); };
  if (std::ssize(chosen) < cpu_count) return false;
  if (!std::ranges::all_of(Runs(board, chosen, &Slot::core), whole)) return false;
  board.Assign(chosen, tenant);
  return true;
}

// A core that is free or could be cleared.
struct Prospect {
  Slots threads;
  int moves = 0;
  int occupied = 0;
  bool unwanted = false;  // By the tenant's stance on isolated CPUs.
  bool preferred = true;
};

// The cheapest first.
std::vector<Prospect> FindProspects(const Board& board, int tenant) {
  const bool avoids_isolated = board.tenant(tenant).isolation == Isolation::kAvoid;
  Slots usable = board.Within(board.tenant(tenant).reach);
  std::erase_if(usable,
                [&](int slot) { return board.owner(slot) != kFree && !board.CanVacate(slot); });
  std::vector<Prospect> prospects;
  for (SlotRun core : Runs(board, usable, &Slot::core)) {
    if (!IsWholeCore(board, core)) continue;
    Prospect& prospect = prospects.emplace_back(Prospect{.threads = {core.begin(), core.end()}});
    for (int slot : core) {
      if ((board.slot(slot).isolated != Isolated::kNo) == avoids_isolated) prospect.unwanted = true;
      if (!IsPreferred(board, tenant, slot)) prospect.preferred = false;
      if (board.owner(slot) == kFree) continue;
      ++prospect.occupied;
      if (!board.IsTentative(slot)) ++prospect.moves;
    }
  }
  std::ranges::stable_sort(prospects, {}, [](const Prospect& core) {
    return std::tuple(core.moves, core.occupied, !core.preferred, core.unwanted,
                      -std::ssize(core.threads));
  });
  return prospects;
}

}  // namespace

bool CanAddUp(const CoreStock& stock, int cpu_count) {
  return CanAddUpFrom(stock.begin(), stock.end(), cpu_count);
}

bool ObtainWholeCores(Board& board, int tenant, int cpu_count) {
  if (TakeFreeCores(board, tenant, cpu_count)) return true;

  const std::vector<Prospect> prospects = FindProspects(board, tenant);
  CoreStock untried;
  for (const Prospect& core : prospects) ++untried[static_cast<int>(core.threads.size())];

  // Once a cell cannot spare one core, it cannot spare another like it.
  std::set<std::tuple<int, int, Isolated>> exhausted;
  for (const Prospect& core : prospects) {
    const int width = static_cast<int>(core.threads.size());
    const Slot& place = board.slot(core.threads.front());
    const std::tuple kind(place.cell, width, place.isolated);
    --untried[width];
    if (exhausted.contains(kind) || !CanAddUp(untried, cpu_count - width)) continue;
    const size_t checkpoint = board.Checkpoint();
    if (Seize(board, tenant, core.threads)) {
      cpu_count -= width;
    } else {
      board.Rollback(checkpoint);
      exhausted.insert(kind);
    }
  }
  return cpu_count == 0;
}

}  // namespace dra_cpu::allocator
