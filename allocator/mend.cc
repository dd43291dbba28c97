#include <algorithm>
#include <map>
#include <utility>

#include "allocator/allocator.h"
#include "allocator/board.h"
#include "allocator/chain.h"
#include "allocator/mobility.h"
#include "allocator/shape.h"

namespace dra_cpu::allocator {
namespace {

// The CPUs that holdings have no right to keep, by holding.
std::map<int, CpuSet> FindDamage(const Model& model, std::span<const Holding> holdings) {
  std::map<int, CpuSet> damage;
  CpuSet kept;
  for (bool movable : {false, true}) {
    for (int i = 0; i < std::ssize(holdings); ++i) {
      if (MayMove(holdings[i], MoveReason::kLeaveOnline) != movable) continue;
      const std::optional<int> group = model.Find(holdings[i].group);
      const CpuSet unmet = UnmetOf(model, holdings[i]).cpus;
      for (int cpu : holdings[i].cpus) {
        const bool sound = group && model.groups[*group].cpus.Contains(cpu) &&
                           model.grantable.Contains(cpu) && !kept.Contains(cpu);
        if (!sound || unmet.Contains(cpu)) damage[i].Add(cpu);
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

// Replaces the lost CPUs of movable holdings, all of a holding's or none. Returns whether anything
// changed.
bool MendOnce(const Model& model, const std::map<int, CpuSet>& damage,
              std::vector<Holding>& holdings) {
  Board board(model, holdings);
  std::map<int, CpuSet> abandoned;
  for (const auto& [tenant, cpus] : damage) {
    const Holding& holding = holdings[tenant];
    if (!holding.movable || !model.Find(holding.group)) continue;
    CpuSet leaving = Abandoned(board, tenant, holding, cpus);
    const bool online = leaving.Intersects(model.groups[kMachineGroup].cpus);
    if (MayMove(holding, online ? MoveReason::kLeaveOnline : MoveReason::kReplaceOffline)) {
      abandoned[tenant] = std::move(leaving);
    }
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

// A fixed holding may have asked for a shape, such as whole cores, that replacing single CPUs would
// spoil. So the first one that may move and finds room is placed afresh. Returns whether one was.
bool PlaceOneAfresh(const Allocator& allocator, const std::map<int, CpuSet>& damage,
                    std::vector<Holding>& holdings) {
  for (const auto& [index, lost] : damage) {
    Holding& holding = holdings[index];
    if (holding.movable || !MayMove(holding, MoveReason::kLeaveOnline)) continue;
    const Request request = RequestOf(holding);
    const CpuSet before = std::exchange(holding.cpus, {});
    const absl::StatusOr<Plan> plan = allocator.Place(holdings, {&request, 1});
    holding.cpus = plan.ok() ? plan->grants.front() : before;
    if (!plan.ok()) continue;
    for (const Move& move : plan->moves) holdings[move.holding].cpus = move.cpus;
    return true;
  }
  return false;
}

}  // namespace

Repair Allocator::Mend(std::span<const Holding> holdings) const {
  std::map<int, CpuSet> damage = FindDamage(*model_, holdings);
  if (damage.empty()) return {};

  // The CPUs that one round abandons can serve the next.
  std::vector<Holding> mended(holdings.begin(), holdings.end());
  while (MendOnce(*model_, damage, mended) || PlaceOneAfresh(*this, damage, mended)) {
    damage = FindDamage(*model_, mended);
  }

  Repair repair;
  for (size_t i = 0; i < holdings.size(); ++i) {
    if (mended[i].cpus != holdings[i].cpus) repair.moves.push_back({i, std::move(mended[i].cpus)});
  }
  for (const auto& [holding, cpus] : damage) repair.stranded.push_back(holding);
  return repair;
}

}  // namespace dra_cpu::allocator
