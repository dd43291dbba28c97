#include "tests/allocator/oracle.h"

#include <algorithm>
#include <bit>

namespace dra_cpu::allocator {

Bits ToBits(const CpuSet& cpus) {
  Bits bits = 0;
  for (int cpu : cpus) bits |= Bits{1} << cpu;
  return bits;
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
  Bits cpus = CpusOf(request.group) & grantable_;
  if (request.isolation == Isolation::kRequire) cpus &= isolated_;
  return request.exact ? cpus & ToBits(*request.exact) : cpus;
}

bool Oracle::IsWholeCores(Bits cpus) const {
  return std::ranges::all_of(cores_, [&](Bits core) { return !(cpus & core) || !(core & ~cpus); });
}

bool Oracle::MayMove(const Holding& holding) const {
  if (!holding.movable || holding.group.level != Level::kNuma) return holding.movable;
  return std::ranges::find(cells_, CpusOf(holding.group)) == cells_.end();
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
    if (moves == Moves::kAllowed && MayMove(holding)) {
      problem.Add({CpusOf(holding.group), holding.cpus.size()});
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
  for (; taken < demand.count && core < cores_.size(); ++core) {
    const Bits threads = cores_[core];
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
    const Demand demand{Reachable(request), request.cpu_count};
    const bool whole = whole_cores_ ? request.exact.has_value() : request.cores == Cores::kWhole;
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
