#include "driver/ledger/cpu_amount.h"

#include <algorithm>
#include <tuple>
#include <vector>

namespace dra_cpu::ledger {
namespace {

struct RankedCore {
  const CpuSet* cpus = nullptr;
  bool avoided = false;
  bool isolated = false;
  int turn = 0;  // How many cores of its NUMA node come before it.

  auto reluctance() const { return std::pair(avoided, isolated); }
};

std::vector<RankedCore> RankCores(const Machine& machine, const CpuSet& usable,
                                  const CpuSet& avoided) {
  std::vector<RankedCore> cores;
  for (const CpuSet& core : machine.cores) {
    if (!usable.Contains(core)) continue;
    cores.push_back({&core, core.Intersects(avoided), core.Intersects(machine.isolated)});
  }
  std::ranges::stable_sort(cores, {}, &RankedCore::reluctance);
  for (const NumaNode& node : machine.numa_nodes) {
    int turn = 0;
    for (RankedCore& core : cores) {
      if (node.cpus.Contains(*core.cpus)) core.turn = turn++;
    }
  }
  return cores;
}

}  // namespace

CpuSet CpusOfAmount(const CpuAmount& amount, const Machine& machine, const CpuSet& usable,
                    const CpuSet& avoided) {
  if (amount.count == 0) return {};
  std::vector<RankedCore> cores = RankCores(machine, usable, avoided);
  if (amount.unit == CpuAmount::Unit::kPercent) {
    std::ranges::stable_sort(
        cores, {}, [](const RankedCore& core) { return std::pair(core.reluctance(), core.turn); });
  }
  CpuSet chosen;
  for (int i = 0; i < std::ssize(cores); ++i) {
    const bool wanted = amount.unit == CpuAmount::Unit::kCores ? i < amount.count
                        : amount.unit == CpuAmount::Unit::kCoresPerNumaNode
                            ? cores[i].turn < amount.count
                            : chosen.size() * 100 < amount.count * machine.online.size();
    if (wanted) chosen |= *cores[i].cpus;
  }
  return chosen;
}

}  // namespace dra_cpu::ledger
