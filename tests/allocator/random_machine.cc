#include "tests/allocator/random_machine.h"

#include <vector>

namespace dra_cpu::allocator {

CpuSet Dice::Some(const CpuSet& cpus, int odds) {
  CpuSet some;
  for (int cpu : cpus) {
    if (OneIn(odds)) some.Add(cpu);
  }
  return some;
}

Machine RandomMachine(Dice& dice) {
  const int sockets = 1 + dice.Below(3);
  const int nodes = sockets + dice.Below(5 - sockets);
  const int cores = 4 + dice.Below(5);
  const int width = 1 + dice.Below(2);
  const bool nested = dice.OneIn(2);
  const bool hybrid = dice.OneIn(3);
  const bool isolates = dice.OneIn(3);

  Machine machine{.l3_groups = std::vector<CpuSet>(3), .core_types = std::vector<CpuSet>(2)};
  for (int id = 0; id < sockets; ++id) machine.sockets.push_back({.id = id});
  for (int id = 0; id < nodes; ++id) {
    machine.numa_nodes.push_back(
        {.id = id, .kind = dice.OneIn(4) ? NodeKind::kCpuOnly : NodeKind::kCpuMemory});
  }
  for (int i = 0; i < cores; ++i) {
    const bool slow = hybrid && dice.OneIn(2);
    const CpuSet core = width == 1 || slow ? CpuSet{i} : CpuSet{i, i + cores};
    const int node = i < sockets ? i : dice.Below(nodes);
    machine.cores.push_back(core);
    machine.online |= core;
    machine.numa_nodes[node].cpus |= core;
    machine.sockets[nested || i < sockets ? node % sockets : dice.Below(sockets)].cpus |= core;
    machine.l3_groups[dice.Below(3)] |= core;
    machine.core_types[slow ? 1 : 0] |= core;
    if (isolates && dice.OneIn(3)) machine.isolated |= core;
  }
  std::erase(machine.l3_groups, CpuSet());
  std::erase(machine.core_types, CpuSet());
  return machine;
}

}  // namespace dra_cpu::allocator
