#include <algorithm>
#include <map>
#include <utility>

#include "allocator/allocator.h"
#include "allocator/board.h"
#include "allocator/chain.h"

namespace dra_cpu::allocator {
namespace {

// The CPUs that holdings have no right to keep, by holding.
std::map<int, CpuSet> FindDamage(const Model& model, std::span<const Holding> holdings) {
  std::map<int, CpuSet> damage;
  CpuSet kept;
  for (bool movable : {false, true}) {
    for (int i = 0; i < std::ssize(holdings); ++i) {
      if (holdings[i].movable != movable) continue;
      const std::optional<int> group = model.Find(holdings[i].group);
      for (int cpu : holdings[i].cpus) {
        const bool sound = group && model.groups[*group].cpus.Contains(cpu) &&
                           model.grantable.Contains(cpu) && !kept.Contains(cpu);
        if (!sound) damage[i].Add(cpu);
        if (sound || !movable) kept.Add(cpu);
      }
    }
  }
  return damage;
}

// What a holding gives up. With whole cores that is everything outside its complete steps, so that
// the sibling of a lost thread goes along.
CpuSet Abandoned(const Board& board, int tenant, const Holding& holding, const CpuSet& damage) {
  if (board.model().step == 1) return damage;
  CpuSet loose = holding.cpus;
  for (int slot : board.OwnedBy(tenant, board.tenant(tenant).reach)) {
    for (int cpu : board.cpus(slot)) loose.Remove(cpu);
  }
  return loose;
}

// Mends what it can in `holdings`, each in full or not at all. Returns whether anything changed.
bool MendOnce(const Model& model, const std::map<int, CpuSet>& damage,
              std::vector<Holding>& holdings) {
  Board board(model, holdings);
  std::map<int, CpuSet> abandoned;
  for (const auto& [tenant, cpus] : damage) {
    const Holding& holding = holdings[tenant];
    if (!holding.movable || !model.Find(holding.group)) continue;
    abandoned[tenant] = Abandoned(board, tenant, holding, cpus);
  }
  for (auto entry = abandoned.begin(); entry != abandoned.end();) {
    const size_t checkpoint = board.Checkpoint();
    if (Obtain(board, entry->first, (entry->second.size() + model.step - 1) / model.step)) {
      ++entry;
    } else {
      board.Rollback(checkpoint);
      entry = abandoned.erase(entry);
    }
  }

  const bool changed = !abandoned.empty();
  for (auto& [tenant, change] : board.Changes()) {
    const CpuSet leaving = change.lost | abandoned[tenant];
    // A holding from before whole cores were turned on need not be a multiple of the step.
    while (change.gained.size() > leaving.size()) change.gained.Remove(change.gained.back());
    holdings[tenant].cpus = (holdings[tenant].cpus - leaving) | change.gained;
  }
  return changed;
}

}  // namespace

Repair Allocator::Mend(std::span<const Holding> holdings) const {
  std::map<int, CpuSet> damage = FindDamage(*model_, holdings);
  if (damage.empty()) return {};

  // The CPUs that one round abandons can serve the next.
  std::vector<Holding> mended(holdings.begin(), holdings.end());
  while (MendOnce(*model_, damage, mended)) damage = FindDamage(*model_, mended);

  Repair repair;
  for (size_t i = 0; i < holdings.size(); ++i) {
    if (mended[i].cpus != holdings[i].cpus) repair.moves.push_back({i, std::move(mended[i].cpus)});
  }
  for (const auto& [holding, cpus] : damage) repair.stranded.push_back(holding);
  return repair;
}

}  // namespace dra_cpu::allocator
