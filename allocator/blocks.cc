#include "allocator/blocks.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "allocator/chain.h"
#include "allocator/choose.h"
#include "allocator/compact.h"

namespace dra_cpu::allocator {
namespace {

// Among any `width` narrower blocks, some add up to a multiple of `width` and can be traded for
// blocks of that width. So only the `width` largest numbers of the widest blocks need trying.
bool CanAddUpFrom(BlockStock::const_iterator widest, BlockStock::const_iterator end, int count) {
  if (count <= 0 || widest == end) return count == 0;
  const auto [width, available] = *widest;
  const int most = std::min(available, count / width);
  for (int used = most; used >= 0 && used > most - width; --used) {
    if (CanAddUpFrom(std::next(widest), end, count - used * width)) return true;
  }
  return false;
}

// The tenant's kind of blocks that `slots` hold completely.
std::vector<Slots> BlocksIn(const Board& board, int tenant, const Slots& slots) {
  std::vector<Slots> blocks;
  if (board.tenant(tenant).cache == Cache::kAny) {
    for (SlotRun core : Runs(board, slots, &Slot::core)) {
      if (std::ssize(core) == board.slot(core.front()).core_width)
        blocks.emplace_back(core.begin(), core.end());
    }
    return blocks;
  }
  const Model& model = board.model();
  std::map<int, Slots> by_cache;
  for (int slot : slots) {
    const int cache = board.slot(slot).l3;
    if (board.IsInside(slot, model.caches[cache])) by_cache[cache].push_back(slot);
  }
  for (auto& [cache, inside] : by_cache) {
    if (std::ssize(inside) * model.step == model.caches[cache].size())
      blocks.push_back(std::move(inside));
  }
  return blocks;
}

Slots Joined(const std::vector<Slots>& blocks) {
  Slots slots;
  for (const Slots& block : blocks) slots.insert(slots.end(), block.begin(), block.end());
  std::ranges::sort(slots);
  return slots;
}

// The usual placement rules, on free blocks. With blocks of several widths they may miss the count.
bool TakeFreeBlocks(Board& board, int tenant, int count) {
  const std::vector<Slots> free =
      BlocksIn(board, tenant, board.OwnedBy(kFree, board.tenant(tenant).reach));
  if (free.empty()) return false;
  const int widest = static_cast<int>(std::ranges::max_element(free, {}, &Slots::size)->size());
  Slots chosen = Choose(board, tenant, Joined(free), count, widest);
  std::ranges::sort(chosen);
  if (std::ssize(Joined(BlocksIn(board, tenant, chosen))) < count) return false;
  board.Assign(chosen, tenant);
  return true;
}

// A block that is free or could be cleared.
struct Prospect {
  Slots slots;
  int isolated = 0;
  int aligned = 0;  // Slots that holdings have for being next to their devices.
  int moves = 0;
  int occupied = 0;
  bool unwanted = false;  // By the tenant's stance on isolated CPUs, or as one that it avoids.
  bool preferred = true;
  bool wrong_tick = false;  // Tickless though the tenant does not ask for that, or the reverse.
};

// The cheapest first.
std::vector<Prospect> FindProspects(const Board& board, int tenant) {
  const Tenant& wishes = board.tenant(tenant);
  Slots usable = board.Within(wishes.reach);
  std::erase_if(usable,
                [&](int slot) { return board.owner(slot) != kFree && !board.CanVacate(slot); });
  std::vector<Prospect> prospects;
  for (Slots& block : BlocksIn(board, tenant, usable)) {
    Prospect& prospect = prospects.emplace_back(Prospect{.slots = std::move(block)});
    for (int slot : prospect.slots) {
      const bool isolated = board.slot(slot).isolated == Isolated::kYes;
      if (isolated) ++prospect.isolated;
      if (isolated == (wishes.isolation == Isolation::kAvoid)) prospect.unwanted = true;
      if (wishes.avoided != nullptr && board.IsInside(slot, *wishes.avoided))
        prospect.unwanted = true;
      prospect.wrong_tick |= board.IsInside(slot, board.model().tickless) != wishes.tickless;
      if (!board.IsPreferred(tenant, slot)) prospect.preferred = false;
      if (board.owner(slot) == kFree) continue;
      ++prospect.occupied;
      if (board.IsAligned(slot)) ++prospect.aligned;
      if (!board.IsTentative(slot)) ++prospect.moves;
    }
  }
  std::ranges::stable_sort(prospects, {}, [&](const Prospect& block) {
    return std::tuple(block.aligned, block.moves, block.occupied, !block.preferred,
                      wishes.tickless && block.wrong_tick, block.unwanted, block.wrong_tick,
                      board.slot(block.slots.front()).core_type, -std::ssize(block.slots));
  });
  return prospects;
}

class BlockSearch {
 public:
  BlockSearch(Board& board, std::span<const BlockNeed> needs)
      : board_(board), caches_matter_(std::ranges::any_of(needs, [&](const BlockNeed& need) {
          return board.tenant(need.tenant).cache == Cache::kWhole;
        })) {}

  bool Satisfy(std::span<const BlockNeed> needs) {
    if (needs.empty()) return true;
    const auto [tenant, count] = needs.front();
    const size_t checkpoint = board_.Checkpoint();
    if (TakeFreeBlocks(board_, tenant, count) && Satisfy(needs.subspan(1))) return true;
    board_.Rollback(checkpoint);

    const std::vector<Prospect> prospects = FindProspects(board_, tenant);
    BlockStock stock;
    for (const Prospect& block : prospects) ++stock[static_cast<int>(block.slots.size())];
    return Extend(needs, count, prospects, std::move(stock), {});
  }

 private:
  static constexpr int kMaxDeadEnds = 200;

  // Blocks of one cell, width, type and number of isolated threads are alike to every tenant that
  // wants no whole cache, so where one leads nowhere, all do.
  using Kind = std::tuple<int, size_t, CoreType, int, int>;

  Kind KindOf(const Prospect& block) const {
    const Slot& first = board_.slot(block.slots.front());
    return {first.cell, block.slots.size(), first.speed, block.isolated,
            caches_matter_ ? first.l3 : 0};
  }

  // Finds the first need its `missing` slots among `prospects`, which `stock` counts.
  bool Extend(std::span<const BlockNeed> needs, int missing, std::span<const Prospect> prospects,
              BlockStock stock, std::set<Kind> ruled_out) {
    if (missing == 0) return Satisfy(needs.subspan(1));
    for (size_t i = 0; i < prospects.size() && dead_ends_ < kMaxDeadEnds; ++i) {
      const Prospect& block = prospects[i];
      const int width = static_cast<int>(block.slots.size());
      const Kind kind = KindOf(block);
      --stock[width];
      if (ruled_out.contains(kind) || !CanAddUp(stock, missing - width)) continue;
      const size_t checkpoint = board_.Checkpoint();
      if (Seize(board_, needs.front().tenant, block.slots)) {
        if (Extend(needs, missing - width, prospects.subspan(i + 1), stock, ruled_out)) return true;
        ++dead_ends_;
      }
      board_.Rollback(checkpoint);
      ruled_out.insert(kind);
    }
    return false;
  }

  Board& board_;
  const bool caches_matter_;
  int dead_ends_ = 0;
};

}  // namespace

bool CanAddUp(const BlockStock& stock, int count) {
  return CanAddUpFrom(stock.begin(), stock.end(), count);
}

bool ObtainBlocks(Board& board, std::span<const BlockNeed> needs) {
  return BlockSearch(board, needs).Satisfy(needs);
}

}  // namespace dra_cpu::allocator
