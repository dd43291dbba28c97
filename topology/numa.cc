#include "topology/numa.h"

#include <algorithm>
#include <limits>

namespace dra_cpu {
namespace {

bool HasMemory(const NumaNode& node) {
  return node.kind == NodeKind::kCpuMemory || node.kind == NodeKind::kDeviceMemory;
}

template <typename Predicate>
CpuSet NodesWhere(const Machine& machine, const Predicate& matches) {
  CpuSet ids;
  for (const NumaNode& node : machine.numa_nodes) {
    if (matches(node)) ids.Add(node.id);
  }
  return ids;
}

// All of `candidates` at the least distance from `from`. An unknown distance is the greatest.
CpuSet NearestAmong(const CpuSet& candidates, const NumaNode& from) {
  constexpr int kUnknown = std::numeric_limits<int>::max();
  CpuSet nearest;
  int least = kUnknown;
  for (const int id : candidates) {
    const auto entry = from.distances.find(id);
    const int distance = entry == from.distances.end() ? kUnknown : entry->second;
    if (distance < least) nearest = {};
    if (distance <= least) nearest.Add(id);
    least = std::min(least, distance);
  }
  return nearest;
}

}  // namespace

CpuSet NodesOf(const Machine& machine, const CpuSet& cpus) {
  return NodesWhere(machine, [&](const NumaNode& node) { return node.cpus.Intersects(cpus); });
}

CpuSet MemoryNodesOf(const Machine& machine, const CpuSet& cpus) {
  const CpuSet usable = NodesWhere(machine, [](const NumaNode& node) {
    return HasMemory(node) && node.memory_source != MemorySource::kGpu;
  });
  CpuSet ids;
  for (const NumaNode& node : machine.numa_nodes) {
    if (!node.cpus.Intersects(cpus)) continue;
    ids |= HasMemory(node) ? CpuSet{node.id} : NearestAmong(usable, node);
  }
  return ids;
}

CpuSet EligibleNodes(const Machine& machine) {
  return NodesWhere(machine, [](const NumaNode& node) { return node.eligible(); });
}

CpuSet DeviceMemoryNodes(const Machine& machine) {
  return NodesWhere(machine,
                    [](const NumaNode& node) { return node.kind == NodeKind::kDeviceMemory; });
}

CpuSet NearestEligibleNodes(const Machine& machine, int node) {
  const auto from = std::ranges::find(machine.numa_nodes, node, &NumaNode::id);
  if (from == machine.numa_nodes.end()) return {};
  if (from->eligible()) return {node};
  // On POWER9 a GPU's memory is equally far from both sockets, yet attached to one.
  const CpuSet nearest = NearestAmong(EligibleNodes(machine), *from);
  return nearest.Intersects(from->attached_to) ? nearest & from->attached_to : nearest;
}

}  // namespace dra_cpu
