#include "allocator/within_cell.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>

namespace dra_cpu::allocator {
namespace {

// Lower is better.
struct Flaws {
  int odd_threads = 0;  // Those that do not make up a whole core.
  int cores_split = 0;
  bool mixed_types = false;

  friend auto operator<=>(const Flaws&, const Flaws&) = default;
};

struct Pick {
  Slots slots;
  Flaws flaws;
};

// The shortest run that holds `count`, else the longest.
std::vector<SlotRun>::iterator BestFit(std::vector<SlotRun>& runs, size_t count) {
  return std::ranges::min_element(runs, {}, [&](SlotRun run) {
    return run.size() >= count ? std::pair(0, std::ssize(run)) : std::pair(1, -std::ssize(run));
  });
}

Pick PickCores(const Board& board, SlotRun candidates, size_t count) {
  Pick pick;
  pick.slots.reserve(count);
  const auto missing = [&] { return count - pick.slots.size(); };
  const auto take = [&](SlotRun run) {
    run = run.first(std::min(run.size(), missing()));
    pick.slots.insert(pick.slots.end(), run.begin(), run.end());
  };

  std::vector<SlotRun> split;
  std::vector<SlotRun> too_wide;
  for (SlotRun core : Runs(board, candidates, &Slot::core)) {
    if (missing() == 0) break;
    if (std::ssize(core) < board.slot(core.front()).core_width) {
      split.push_back(core);
    } else if (core.size() > missing()) {
      too_wide.push_back(core);
    } else {
      take(core);
    }
  }
  pick.flaws.odd_threads = static_cast<int>(missing());
  while (missing() > 0 && !split.empty()) {
    const auto core = BestFit(split, missing());
    take(*core);
    split.erase(core);
  }
  if (missing() > 0) {
    take(*BestFit(too_wide, missing()));
    pick.flaws.cores_split = 1;
  }
  pick.flaws.mixed_types = std::ranges::any_of(pick.slots, [&](int slot) {
    return board.slot(slot).core_type != board.slot(pick.slots.front()).core_type;
  });
  return pick;
}

// Core types run from the fastest, which therefore wins a tie.
Pick PickInCache(const Board& board, SlotRun cache, size_t count) {
  std::vector<SlotRun> options = Runs(board, cache, &Slot::core_type);
  if (options.size() > 1) options.push_back(cache);
  std::optional<Pick> best;
  for (SlotRun option : options) {
    if (option.size() < count) continue;
    Pick pick = PickCores(board, option, count);
    if (!best || pick.flaws < best->flaws) best = std::move(pick);
  }
  return *std::move(best);
}

}  // namespace

std::vector<SlotRun> Runs(const Board& board, SlotRun slots, int Slot::* field) {
  std::vector<SlotRun> runs;
  runs.reserve(slots.size());
  size_t start = 0;
  for (size_t i = 1; i <= slots.size(); ++i) {
    if (i < slots.size() && board.slot(slots[i]).*field == board.slot(slots[start]).*field)
      continue;
    runs.push_back(slots.subspan(start, i - start));
    start = i;
  }
  return runs;
}

Slots ChooseWithinCell(const Board& board, SlotRun candidates, int count) {
  std::vector<SlotRun> caches = Runs(board, candidates, &Slot::l3);
  std::ranges::stable_sort(caches, std::greater(), &SlotRun::size);

  Slots chosen;
  size_t missing = count;
  auto cache = caches.begin();
  for (; cache->size() < missing; ++cache) {
    chosen.insert(chosen.end(), cache->begin(), cache->end());
    missing -= cache->size();
  }

  std::optional<Pick> best;
  size_t best_size = 0;
  for (; cache != caches.end() && cache->size() >= missing; ++cache) {
    Pick pick = PickInCache(board, *cache, missing);
    if (best && std::pair(pick.flaws, cache->size()) >= std::pair(best->flaws, best_size)) continue;
    best = std::move(pick);
    best_size = cache->size();
  }
  chosen.insert(chosen.end(), best->slots.begin(), best->slots.end());
  return chosen;
}

}  // namespace dra_cpu::allocator
