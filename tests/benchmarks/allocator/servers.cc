#include "tests/benchmarks/allocator/servers.h"

namespace dra_cpu::allocator {
namespace {

struct CorePlace {
  int socket;
  int node;
  int cache;
};

template <typename T>
T& Grown(std::vector<T>& items, size_t index) {
  if (index >= items.size()) items.resize(index + 1);
  return items[index];
}

template <typename Locate>
Machine Assemble(int cores, const Locate& locate) {
  Machine machine;
  for (int i = 0; i < cores; ++i) {
    const CpuSet core{i, i + cores};
    const CorePlace place = locate(i);
    machine.cores.push_back(core);
    machine.online |= core;
    Grown(machine.l3_groups, place.cache) |= core;
    Grown(machine.sockets, place.socket).cpus |= core;
    Grown(machine.numa_nodes, place.node).cpus |= core;
    machine.sockets[place.socket].id = place.socket;
    machine.numa_nodes[place.node].id = place.node;
  }
  machine.core_types = {machine.online};
  return machine;
}

}  // namespace

Machine Epyc(int sockets, int caches_per_node) {
  return Assemble(sockets * 4 * caches_per_node * 16, [&](int core) {
    const int cache = core / 16;
    const int node = cache / caches_per_node;
    return CorePlace{.socket = node / 4, .node = node, .cache = cache};
  });
}

Machine XeonWithSubNumaClusters() {
  return Assemble(56, [](int core) {
    return CorePlace{.socket = core % 2, .node = core % 4, .cache = core % 2};
  });
}

Allocator DefaultAllocator(const Machine& machine) {
  return {machine, machine.online - CpuSet{0}, Unit::kCpu};
}

}  // namespace dra_cpu::allocator
