#include "tests/benchmarks/allocator/best_shape.h"

#include <algorithm>
#include <functional>
#include <vector>

namespace dra_cpu::allocator {
namespace {

// Tries every set of at most `caches_left` more caches. Each is its whole cores, and all its CPUs.
struct Search {
  void From(size_t next, int caches_left, int caches, int cores, int cpus) {
    if (cpus >= count) {
      fewest_caches = std::min(fewest_caches, caches);
      fewest_splits = std::min(fewest_splits, count - 2 * std::min(cores, count / 2));
    }
    for (size_t i = next; caches_left > 0 && i < stock.size(); ++i) {
      From(i + 1, caches_left - 1, caches + 1, cores + stock[i].first, cpus + stock[i].second);
    }
  }

  int count;
  int fewest_caches;
  int fewest_splits;
  std::vector<std::pair<int, int>> stock;
};

int CountCores(const Machine& machine, const CpuSet& cpus, int threads) {
  return static_cast<int>(std::ranges::count(
      machine.cores, threads, [&](const CpuSet& core) { return core.CountCommon(cpus); }));
}

}  // namespace

Waste WasteOf(const Machine& machine, const CpuSet& free, const CpuSet& grant) {
  const int caches = static_cast<int>(std::ranges::count_if(
      machine.l3_groups, [&](const CpuSet& cache) { return cache.Intersects(grant); }));
  const int splits = CountCores(machine, grant, 1);
  std::vector<CpuSet> regions;
  CpuSet spanned;
  for (const NumaNode& node : machine.numa_nodes) {
    regions.push_back(node.cpus);
    if (node.cpus.Intersects(grant)) spanned |= node.cpus;
  }
  if (std::ranges::find(regions, spanned) == regions.end()) regions = {spanned};

  Search search{grant.size(), caches, splits};
  for (const CpuSet& region : regions) {
    search.stock.clear();
    for (const CpuSet& cache : machine.l3_groups) {
      const CpuSet cpus = cache & region & free;
      if (!cpus.empty()) search.stock.emplace_back(CountCores(machine, cpus, 2), cpus.size());
    }
    search.From(0, caches, 0, 0, 0);
  }
  return {splits - search.fewest_splits, caches - search.fewest_caches};
}

}  // namespace dra_cpu::allocator
