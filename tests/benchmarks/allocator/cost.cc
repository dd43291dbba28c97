#include "tests/benchmarks/allocator/cost.h"

#include <algorithm>
#include <array>
#include <vector>

#include "tests/benchmarks/allocator/servers.h"
#include "topology/numa.h"

namespace dra_cpu::allocator {
namespace {

// Holdings of one and two cores in turn fill the machine from its first core on. Those of node 0
// are socket holdings, and the rest of socket 0 has none, so only a chain can clear node 0.
std::vector<Holding> Crowd(const Machine& machine, int count) {
  std::vector<Holding> holdings;
  holdings.reserve(count + 1);
  size_t core = 0;
  for (int i = 0; i < count; ++i) {
    CpuSet cpus = machine.cores[core++];
    if (i % 2 == 1) cpus |= machine.cores[core++];
    const int node = NodesOf(machine, cpus).front();
    const std::array<GroupId, 3> levels = {
        {{Level::kMachine, 0}, {Level::kNuma, node}, {Level::kSocket, node / 4}}};
    holdings.push_back({levels[node == 0 ? 2 : i % (node < 4 ? 2 : 3)], cpus - CpuSet{0}});
  }
  return holdings;
}

}  // namespace

[[gnu::noinline]] absl::StatusOr<Plan> MeasuredPlace(const Allocator& allocator,
                                                     const std::vector<Holding>& holdings,
                                                     const Request& request) {
  return allocator.Place(holdings, {&request, 1});
}

[[gnu::noinline]] std::vector<Capacity> MeasuredCapacities(const Allocator& allocator,
                                                           const std::vector<Holding>& holdings) {
  return allocator.Capacities(holdings);
}

bool PlaceEight() {
  const auto plan = MeasuredPlace(DefaultAllocator(Epyc(2, 1)), {}, {.cpu_count = 8});
  return plan.ok() && plan->grants[0].size() == 8;
}

bool BuildChainInput(int scale) { return !Crowd(Epyc(2 * scale, 3), 200 * scale).empty(); }

bool PlanChain(int scale) {
  const Machine machine = Epyc(2 * scale, 3);
  const Allocator allocator = DefaultAllocator(machine);
  std::vector<Holding> holdings = Crowd(machine, 200 * scale);
  const Request request{.group = {Level::kNuma, 0}, .cpu_count = 16};
  const auto plan = MeasuredPlace(allocator, holdings, request);
  if (!plan.ok()) return false;

  const auto moved = [&](Level level) {
    return std::ranges::any_of(
        plan->moves, [&](const Move& move) { return holdings[move.holding].group.level == level; });
  };
  for (const Move& move : plan->moves) holdings[move.holding].cpus = move.cpus;
  holdings.push_back({request.group, plan->grants[0]});
  return moved(Level::kSocket) && moved(Level::kMachine) &&
         MeasuredCapacities(allocator, holdings).front().headroom > 0;
}

}  // namespace dra_cpu::allocator
