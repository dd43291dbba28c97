#include "allocator/compact.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>

namespace dra_cpu::allocator {
namespace {

Scatter operator+(const Scatter& a, const Scatter& b) {
  return {a.caches + b.caches, a.split + b.split, a.broken + b.broken, a.offered + b.offered};
}

// The candidates in one cache, as whole cores and parts of cores, each from the widest.
class CacheStock {
 public:
  CacheStock(const Board& board, SlotRun slots)
      : size_(static_cast<int>(slots.size())), whole_(Runs(board, slots, &Slot::core)) {
    std::erase_if(whole_, [&](SlotRun core) {
      if (std::ssize(core) == board.slot(core.front()).core_width) return false;
      parts_.push_back(core);
      return true;
    });
    for (std::vector<SlotRun>* cores : {&whole_, &parts_}) {
      if (std::ranges::is_sorted(*cores, std::greater(), &SlotRun::size)) continue;
      std::ranges::stable_sort(*cores, std::greater(), &SlotRun::size);
    }
  }

  int size() const { return size_; }

  // Takes whole cores while they fit. The rest comes from one core if it can, and best from one
  // that is split already. `taken` may be null.
  Scatter Take(size_t count, Slots* taken) const {
    if (count == 0) return {};
    Scatter scatter{.caches = 1, .offered = size_};
    const auto take = [&](SlotRun core) {
      core = core.first(std::min(core.size(), count));
      if (taken != nullptr) taken->insert(taken->end(), core.begin(), core.end());
      count -= core.size();
    };
    SlotRun too_wide;
    for (auto core = whole_.begin(); core != whole_.end() && count > 0; ++core) {
      if (core->size() <= count) {
        take(*core);
      } else if (core->size() != too_wide.size()) {
        too_wide = *core;
      }
    }
    for (auto part = parts_.begin(); count > 0; ++scatter.split) {
      if (part != parts_.end() && part->size() >= count) {
        take(*std::ranges::min_element(part, parts_.end(), {}, [&](SlotRun core) {
          return std::pair(core.size() < count, core.size());
        }));
      } else if (!too_wide.empty()) {
        take(too_wide);
        ++scatter.broken;
      } else {
        take(*part++);
      }
    }
    return scatter;
  }

 private:
  int size_;
  std::vector<SlotRun> whole_;
  std::vector<SlotRun> parts_;
};

// How many slots come from each cache.
struct Portions {
  std::vector<int> counts;
  Scatter scatter;
};

std::optional<Portions> FromOneCache(const std::vector<CacheStock>& caches, int count) {
  std::optional<std::pair<Scatter, size_t>> best;
  for (size_t i = 0; i < caches.size(); ++i) {
    if (caches[i].size() < count) continue;
    const std::pair choice(caches[i].Take(count, nullptr), i);
    if (!best || choice < *best) best = choice;
  }
  if (!best) return std::nullopt;
  Portions portions{std::vector<int>(caches.size()), best->first};
  portions.counts[best->second] = count;
  return portions;
}

// A knapsack, from the last cache to the first. A cache's row has, for each number that may still
// be missing when its turn comes, the best way to finish.
Portions FromSeveralCaches(const std::vector<CacheStock>& caches, int total, int count) {
  struct Way {
    Scatter scatter;
    int taken = 0;
  };
  struct Row {
    int least = 0;  // The number missing in its first way.
    std::vector<Way> ways;
  };
  std::vector<Row> rows(caches.size() + 1);
  rows.back().ways.resize(1);
  int supply = 0;
  for (size_t i = caches.size(); i-- > 0;) {
    std::vector<Scatter> costs(caches[i].size() + 1);
    for (size_t taken = 0; taken < costs.size(); ++taken)
      costs[taken] = caches[i].Take(taken, nullptr);
    const Row& next = rows[i + 1];
    const int later_supply = std::exchange(supply, supply + caches[i].size());
    rows[i].least = std::max(0, count - (total - supply));
    for (int missing = rows[i].least; missing <= std::min(count, supply); ++missing) {
      std::optional<Way> best;
      const int fewest = std::max(0, missing - later_supply);
      for (int taken = std::min(caches[i].size(), missing); taken >= fewest; --taken) {
        const Scatter scatter = costs[taken] + next.ways[missing - taken - next.least].scatter;
        if (!best || scatter < best->scatter) best = {scatter, taken};
      }
      rows[i].ways.push_back(*best);
    }
  }
  Portions portions{std::vector<int>(caches.size()), rows[0].ways[0].scatter};
  for (size_t i = 0; i < caches.size(); ++i) {
    portions.counts[i] = rows[i].ways[count - rows[i].least].taken;
    count -= portions.counts[i];
  }
  return portions;
}

std::vector<CacheStock> StocksOf(const Board& board, SlotRun candidates) {
  const std::vector<SlotRun> runs = Runs(board, candidates, &Slot::l3);
  std::vector<CacheStock> caches;
  caches.reserve(runs.size());
  for (SlotRun cache : runs) caches.emplace_back(board, cache);
  return caches;
}

Portions Apportion(const std::vector<CacheStock>& caches, SlotRun candidates, int count) {
  if (std::optional<Portions> portions = FromOneCache(caches, count)) return *std::move(portions);
  return FromSeveralCaches(caches, static_cast<int>(candidates.size()), count);
}

}  // namespace

std::vector<SlotRun> Runs(const Board& board, SlotRun slots, int Slot::* field) {
  std::vector<SlotRun> runs;
  runs.reserve(slots.size());
  for (auto start = slots.begin(); start != slots.end();) {
    const Slot& first = board.slot(*start);
    const auto end = std::find_if(start + 1, slots.end(), [&](int slot) {
      return board.slot(slot).*field != first.*field || board.slot(slot).cell != first.cell;
    });
    runs.emplace_back(start, end);
    start = end;
  }
  return runs;
}

Slots ChooseCompactly(const Board& board, SlotRun candidates, int count) {
  const std::vector<CacheStock> caches = StocksOf(board, candidates);
  const Portions portions = Apportion(caches, candidates, count);
  Slots chosen;
  chosen.reserve(count);
  for (size_t i = 0; i < caches.size(); ++i) caches[i].Take(portions.counts[i], &chosen);
  return chosen;
}

Scatter LeastScatter(const Board& board, SlotRun candidates, int count) {
  return Apportion(StocksOf(board, candidates), candidates, count).scatter;
}

}  // namespace dra_cpu::allocator
