#include "tests/allocator/oracle.h"

#include <algorithm>
#include <bit>
#include <tuple>
#include <utility>

namespace dra_cpu::allocator {
namespace {

// The least `cost` of any `count` of `cpus`, added to `chosen`.
template <typename Cost>
auto LeastOver(Bits cpus, int count, const Cost& cost, Bits chosen = 0) -> decltype(cost(chosen)) {
  if (count == 0) return cost(chosen);
  const Bits rest = cpus & (cpus - 1);
  const auto with = LeastOver(rest, count - 1, cost, chosen | (cpus & ~rest));
  return std::popcount(rest) < count ? with : std::min(with, LeastOver(rest, count, cost, chosen));
}

bool SplitsNone(const std::vector<Bits>& blocks, Bits cpus) {
  return std::ranges::all_of(blocks,
                             [&](Bits block) { return !(cpus & block) || !(block & ~cpus); });
}

}  // namespace

Bits ToBits(const CpuSet& cpus) {
  Bits bits = 0;
  for (int cpu : cpus) bits |= Bits{1} << cpu;
  return bits;
}

bool IsAligned(const Holding& holding) {
  return holding.spread == Spread::kNone && holding.preferred.Contains(holding.cpus);
}

Oracle::Oracle(const Machine& machine, const CpuSet& grantable, Unit unit)
    : machine_(machine),
      grantable_(ToBits(grantable)),
      isolated_(ToBits(machine.isolated)),
      whole_cores_(unit == Unit::kCore) {
  for (const CpuSet& core : machine.cores) {
    cores_.push_back(ToBits(core));
    if (!whole_cores_) continue;
    step_ = std::max(step_, core.size());
    if (!grantable.Contains(core)) grantable_ &= ~cores_.back();
  }
  for (const CpuSet& cache : machine.l3_groups) caches_.push_back(ToBits(cache & machine.online));
  for (const Socket& socket : machine.sockets) {
    for (const NumaNode& node : machine.numa_nodes) {
      if (socket.cpus.Intersects(node.cpus)) cells_.push_back(ToBits(socket.cpus & node.cpus));
    }
  }
}

Bits Oracle::CpusOf(GroupId group) const {
  if (group.level == Level::kMachine) return ToBits(machine_.online);
  return ToBits(group.level == Level::kSocket ? machine_.sockets[group.id].cpus
                                              : machine_.numa_nodes[group.id].cpus);
}

Bits Oracle::Reachable(const Request& request) const {
  Bits cpus = CpusOf(request.group) & grantable_ & OfType(request.core_type);
  if (request.isolation == Isolation::kRequire) cpus &= isolated_;
  return request.exact ? cpus & ToBits(*request.exact) : cpus;
}

Bits Oracle::OfType(CoreType type) const {
  const Bits fastest = ToBits(machine_.core_types.front());
  return type == CoreType::kAny ? ~Bits{0} : type == CoreType::kPerformance ? fastest : ~fastest;
}

bool Oracle::IsWholeCores(Bits cpus) const { return SplitsNone(cores_, cpus); }

bool Oracle::IsWholeCaches(Bits cpus) const { return SplitsNone(caches_, cpus); }

bool Oracle::MayMove(const Holding& holding) const {
  return holding.movable && holding.group.level != Level::kNuma;
}

bool Oracle::MayBeMended(const Holding& holding, Bits leaving) const {
  const bool loses_nothing = (leaving & ToBits(machine_.online)) == 0;
  return holding.idle || MayMove(holding) || (holding.movable && loses_nothing);
}

bool Oracle::HasTheRightKind(Isolation stance, Bits gained, Bits free) const {
  const Bits offered = free | gained;
  const int count = std::popcount(gained);
  const int isolated = std::popcount(offered & isolated_);
  const int ordinary = std::popcount(offered & ~isolated_);
  const int taken = std::popcount(gained & isolated_);
  if (stance != Isolation::kAvoid) return taken == std::min(count, isolated);
  if (ordinary >= count) return taken == 0;
  return taken == (isolated >= count ? count : count - ordinary);
}

int Oracle::CountSlow(Bits cpus) const {
  return std::popcount(cpus & OfType(CoreType::kEfficiency));
}

std::pair<int, int> Oracle::CachesAndSplits(Bits cpus) const {
  std::pair<int, int> counts;
  for (Bits cache : caches_) {
    for (Bits cell : cells_) counts.first += (cpus & cache & cell) != 0 ? 1 : 0;
  }
  for (Bits core : cores_) counts.second += (cpus & core) != 0 && (core & ~cpus) != 0 ? 1 : 0;
  return counts;
}

// If the fast cores do not suffice, all of them are taken, wherever they are.
bool Oracle::HasTheBestShape(Bits gained, Bits free) const {
  const auto cell = std::ranges::find_if(cells_, [&](Bits cpus) { return (gained & ~cpus) == 0; });
  if (cell == cells_.end()) return true;
  const auto cost = [&](Bits cpus) { return std::pair(CountSlow(cpus), CachesAndSplits(cpus)); };
  const auto best = LeastOver(free & *cell, std::popcount(gained), cost);
  const bool of_one_type = best.first == 0 || best.first == std::popcount(gained);
  return of_one_type ? cost(gained) == best : CountSlow(gained) == best.first;
}

bool Oracle::HasTheRightNode(Fill fill, Bits gained, Bits free) const {
  const int count = std::popcount(gained);
  const auto room = [&](const NumaNode& node) { return free & ToBits(node.cpus); };
  const auto height = [&](const NumaNode& node) {
    int last_socket = 0;
    for (const Socket& socket : machine_.sockets) {
      if (socket.cpus.Intersects(node.cpus)) last_socket = socket.id;
    }
    return std::pair(last_socket, node.id);
  };
  const auto beats = [&](const NumaNode& one, const NumaNode& other) {
    if (one.kind != other.kind) return one.kind == NodeKind::kCpuMemory;
    const int more = std::popcount(room(one)) - std::popcount(room(other));
    if (fill == Fill::kSpread && more != 0) return more > 0;
    const auto rank = [&](const NumaNode& node, const NumaNode& rival) {
      return std::tuple(
          LeastOver(room(node), count, [&](Bits cpus) { return CountSlow(cpus); }),
          LeastOver(room(node), count, [&](Bits cpus) { return CachesAndSplits(cpus); }),
          height(rival));
    };
    return rank(one, other) < rank(other, one);
  };
  const NumaNode* best = nullptr;
  for (const NumaNode& node : machine_.numa_nodes) {
    if (std::popcount(room(node)) >= count && (!best || beats(node, *best))) best = &node;
  }
  return !best || (gained & ~room(*best)) == 0;
}

void Oracle::Problem::Add(Demand demand) {
  for (Demand& known : demands) {
    if (known.reach != demand.reach) continue;
    known.count += demand.count;
    return;
  }
  demands.push_back(demand);
}

Oracle::Problem Oracle::Pose(std::span<const Holding> holdings, Moves moves) const {
  Problem problem{.available = grantable_};
  for (const Holding& holding : holdings) {
    if (moves != Moves::kForbidden && MayMove(holding)) {
      Bits reach = CpusOf(holding.group) & OfType(holding.core_type);
      if (moves == Moves::kKeepingAlignment && IsAligned(holding))
        reach &= ToBits(holding.preferred);
      problem.Add({reach, holding.cpus.size()});
    } else {
      problem.available &= ~ToBits(holding.cpus);
    }
  }
  return problem;
}

// A step never spans cells.
int Oracle::Supply(Bits cpus) const {
  if (step_ == 1) return std::popcount(cpus);
  int supply = 0;
  for (Bits cell : cells_) supply += std::popcount(cpus & cell) / step_ * step_;
  return supply;
}

// Over every way to add demands from `next` on to `subset`.
int Oracle::LeastSlack(const Problem& problem, size_t next, Demand subset) const {
  if (next == problem.demands.size())
    return Supply(subset.reach & problem.available) - subset.count;
  const Demand& demand = problem.demands[next];
  const int with =
      LeastSlack(problem, next + 1, {subset.reach | demand.reach, subset.count + demand.count});
  if ((demand.reach & ~subset.reach) == 0) return with;  // Leaving it out can only add slack.
  return std::min(with, LeastSlack(problem, next + 1, subset));
}

bool Oracle::TryCores(Problem& problem, size_t request, size_t core, int taken) const {
  if (request == problem.whole.size()) return LeastSlack(problem, 0, {}) >= 0;
  const Demand& demand = problem.whole[request];
  if (taken == demand.count) return TryCores(problem, request + 1, 0, 0);
  for (; taken < demand.count && core < demand.blocks->size(); ++core) {
    const Bits threads = (*demand.blocks)[core];
    if ((threads & demand.reach & problem.available) != threads) continue;
    problem.available &= ~threads;
    if (TryCores(problem, request, core + 1, taken + std::popcount(threads))) return true;
    problem.available |= threads;
  }
  return false;
}

bool Oracle::Fits(std::span<const Holding> holdings, std::span<const Request> requests,
                  Moves moves) const {
  Problem problem = Pose(holdings, moves);
  for (const Request& request : requests) {
    if (request.cpu_count % step_ != 0) return false;
    const bool caches = request.cache == Cache::kWhole;
    const Demand demand{Reachable(request), request.cpu_count, caches ? &caches_ : &cores_};
    const bool whole =
        caches || (whole_cores_ ? request.exact.has_value() : request.cores == Cores::kWhole);
    whole ? problem.whole.push_back(demand) : problem.Add(demand);
  }
  return TryCores(problem, 0, 0, 0);
}

std::vector<int> Oracle::Headrooms(std::span<const Holding> holdings,
                                   std::span<const Group> groups) const {
  const Problem problem = Pose(holdings, Moves::kAllowed);
  std::vector<int> headrooms;
  for (const Group& group : groups) {
    headrooms.push_back(LeastSlack(problem, 0, {.reach = CpusOf(group.id)}));
  }
  return headrooms;
}

}  // namespace dra_cpu::allocator
