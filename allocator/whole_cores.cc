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
  int isolated = 0;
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
      const bool isolated = board.slot(slot).isolated == Isolated::kYes;
      if (isolated) ++prospect.isolated;
      if (isolated == avoids_isolated) prospect.unwanted = true;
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

class CoreSearch {
 public:
  explicit CoreSearch(Board& board) : board_(board) {}

  bool Satisfy(std::span<const CoreNeed> needs) {
    if (needs.empty()) return true;
    const auto [tenant, cpu_count] = needs.front();
    const size_t checkpoint = board_.Checkpoint();
    if (TakeFreeCores(board_, tenant, cpu_count) && Satisfy(needs.subspan(1))) return true;
    board_.Rollback(checkpoint);

    const std::vector<Prospect> prospects = FindProspects(board_, tenant);
    CoreStock stock;
    for (const Prospect& core : prospects) ++stock[static_cast<int>(core.threads.size())];
    return Extend(needs, cpu_count, prospects, std::move(stock), {});
  }

 private:
  static constexpr int kMaxDeadEnds = 200;

  // Cores of one cell, width and number of isolated threads are alike to every other tenant, so
  // where one leads nowhere, all do.
  using Kind = std::tuple<int, int, int>;

  // Finds the first need its `missing` CPUs among `prospects`, which `stock` counts.
  bool Extend(std::span<const CoreNeed> needs, int missing, std::span<const Prospect> prospects,
              CoreStock stock, std::set<Kind> ruled_out) {
    if (missing == 0) return Satisfy(needs.subspan(1));
    for (size_t i = 0; i < prospects.size() && dead_ends_ < kMaxDeadEnds; ++i) {
      const Prospect& core = prospects[i];
      const int width = static_cast<int>(core.threads.size());
      const Kind kind(board_.slot(core.threads.front()).cell, width, core.isolated);
      --stock[width];
      if (ruled_out.contains(kind) || !CanAddUp(stock, missing - width)) continue;
      const size_t checkpoint = board_.Checkpoint();
      if (Seize(board_, needs.front().tenant, core.threads)) {
        if (Extend(needs, missing - width, prospects.subspan(i + 1), stock, ruled_out)) return true;
        ++dead_ends_;
      }
      board_.Rollback(checkpoint);
      ruled_out.insert(kind);
    }
    return false;
  }

  Board& board_;
  int dead_ends_ = 0;
};

}  // namespace

bool CanAddUp(const CoreStock& stock, int cpu_count) {
  return CanAddUpFrom(stock.begin(), stock.end(), cpu_count);
}

bool ObtainWholeCores(Board& board, std::span<const CoreNeed> needs) {
  return CoreSearch(board).Satisfy(needs);
}

}  // namespace dra_cpu::allocator
