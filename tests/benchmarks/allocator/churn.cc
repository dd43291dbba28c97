#include "tests/benchmarks/allocator/churn.h"

#include <algorithm>
#include <array>
#include <optional>
#include <random>
#include <vector>

#include "absl/strings/str_format.h"
#include "tests/benchmarks/allocator/best_shape.h"
#include "tests/benchmarks/allocator/servers.h"

namespace dra_cpu::allocator {
namespace {

constexpr int kClaims = 20'000;
constexpr int kLoadPercent = 80;
constexpr std::array kSizes = {1, 1, 2, 2, 2, 3, 4, 4, 4, 5, 6, 8, 8, 12, 16, 24};

using Method = std::optional<Plan> (*)(const Allocator&, const std::vector<Holding>&,
                                       const Request&);

std::optional<Plan> AskAllocator(const Allocator& allocator, const std::vector<Holding>& holdings,
                                 const Request& request) {
  auto plan = allocator.Place(holdings, {&request, 1});
  if (!plan.ok()) return std::nullopt;
  return *std::move(plan);
}

std::optional<Plan> TakeLowest(const Allocator& allocator, const std::vector<Holding>& holdings,
                               const Request& request) {
  CpuSet free = std::ranges::find(allocator.groups(), request.group, &Group::id)->grantable;
  for (const Holding& holding : holdings) free -= holding.cpus;
  if (free.size() < request.cpu_count) return std::nullopt;
  while (free.size() > request.cpu_count) free.Remove(free.back());
  return Plan{.grants = {free}};
}

// The three levels are equally likely.
Request RandomRequest(const Machine& machine, std::mt19937& random) {
  const std::array counts = {size_t{1}, machine.sockets.size(), machine.numa_nodes.size()};
  const size_t level = random() % counts.size();
  const int id = static_cast<int>(random() % counts[level]);
  return {.group = {static_cast<Level>(level), id}, .cpu_count = kSizes[random() % kSizes.size()]};
}

// Sums over every running claim after every grant, so that moves count against quality too.
struct Score {
  void Sample(const Machine& machine, const std::vector<Holding>& holdings) {
    const int cache_size = machine.l3_groups.front().size();
    const int threads = static_cast<int>(machine.online.size() / machine.cores.size());
    for (const Holding& holding : holdings) {
      const CpuSet& cpus = holding.cpus;
      const auto inside = [&](const NumaNode& node) { return node.cpus.Contains(cpus); };
      const auto touched = [&](const CpuSet& cache) { return cache.Intersects(cpus); };
      const int fewest = (cpus.size() + cache_size - 1) / cache_size;
      ++claims;
      in_one_node += std::ranges::any_of(machine.numa_nodes, inside) ? 1 : 0;
      in_fewest_caches += std::ranges::count_if(machine.l3_groups, touched) == fewest ? 1 : 0;
      CpuSet used;
      for (int cpu : cpus) used.Add(cpu % static_cast<int>(machine.cores.size()));
      for (int core : used) {
        ++cores;
        split_cores += machine.cores[core].CountCommon(cpus) < threads ? 1 : 0;
      }
    }
  }

  double claims = 0;
  double in_one_node = 0;
  double in_fewest_caches = 0;
  double cores = 0;        // Those a claim has a thread of.
  double split_cores = 0;  // Those it does not have all of.
  double grants = 0;
  double moved_cpus = 0;
  double needless_splits = 0;  // Grants.
  double needless_caches = 0;
};

Score Churn(const Machine& machine, Method method) {
  const Allocator allocator = DefaultAllocator(machine);
  const int limit = allocator.groups().front().grantable.size() * kLoadPercent / 100;
  std::mt19937 arrivals(1);  // Apart from departures, so that both methods meet the same claims.
  std::mt19937 departures(2);
  std::vector<Holding> holdings;
  Score score;
  int load = 0;
  for (int i = 0; i < kClaims; ++i) {
    const Request request = RandomRequest(machine, arrivals);
    while (load >= limit) {
      std::swap(holdings[departures() % holdings.size()], holdings.back());
      load -= holdings.back().cpus.size();
      holdings.pop_back();
    }
    const std::optional<Plan> plan = method(allocator, holdings, request);
    if (!plan) continue;
    if (plan->moves.empty()) {
      CpuSet free = std::ranges::find(allocator.groups(), request.group, &Group::id)->grantable;
      for (const Holding& holding : holdings) free -= holding.cpus;
      const Waste waste = WasteOf(machine, free, plan->grants[0]);
      score.needless_splits += waste.splits > 0 ? 1 : 0;
      score.needless_caches += waste.caches > 0 ? 1 : 0;
    }
    for (const Move& move : plan->moves) {
      score.moved_cpus += (move.cpus - holdings[move.holding].cpus).size();
      holdings[move.holding].cpus = move.cpus;
    }
    holdings.push_back({request.group, plan->grants[0]});
    load += request.cpu_count;
    ++score.grants;
    score.Sample(machine, holdings);
  }
  return score;
}

}  // namespace

void PrintChurn(std::string_view name, const Machine& machine) {
  for (const auto& [label, method] :
       {std::pair("dra-cpu", &AskAllocator), std::pair("lowest free CPU", &TakeLowest)}) {
    const Score score = Churn(machine, method);
    absl::PrintF("| %s | %s | %.1f%% | %.1f%% | %.1f%% | %.0f | %.0f | %.2f | %.1f%% |\n", name,
                 label, 100 * score.in_one_node / score.claims,
                 100 * score.in_fewest_caches / score.claims, 100 * score.split_cores / score.cores,
                 score.needless_splits, score.needless_caches, score.moved_cpus / score.grants,
                 100 * (1 - score.grants / kClaims));
  }
}

}  // namespace dra_cpu::allocator
