// Questions about a machine's NUMA nodes. All answers are sets of node ids.
#pragma once

#include "topology/cpu_set.h"
#include "topology/machine.h"

namespace dra_cpu {

// The nodes that hold any of `cpus`.
CpuSet NodesOf(const Machine& machine, const CpuSet& cpus);

// Where a program on `cpus` should keep its memory: their nodes, and in place of a memoryless one
// the nearest nodes whose memory is not a GPU's. Never includes a node without memory.
CpuSet MemoryNodesOf(const Machine& machine, const CpuSet& cpus);

// The nodes that have CPUs.
CpuSet EligibleNodes(const Machine& machine);

// The nodes that have memory and no CPUs.
CpuSet DeviceMemoryNodes(const Machine& machine);

// The nodes with CPUs that are nearest to `node`: itself if it has any, several where distances
// tie or are unknown, and none if the machine has no such node.
CpuSet NearestEligibleNodes(const Machine& machine, int node);

}  // namespace dra_cpu
