#pragma once

#include <cstdint>

#include "topology/machine.h"

namespace dra_cpu::slices {

// The NUMA nodes that have memory and no CPUs, such as a GPU's.
struct DeviceMemory {
  CpuSet nodes;
  int64_t bytes = 0;
};

inline DeviceMemory DeviceMemoryOf(const Machine& machine) {
  DeviceMemory memory;
  for (const NumaNode& node : machine.numa_nodes) {
    if (node.kind != NodeKind::kDeviceMemory) continue;
    memory.nodes.Add(node.id);
    memory.bytes += static_cast<int64_t>(node.memory_bytes.value_or(0));
  }
  return memory;
}

}  // namespace dra_cpu::slices
