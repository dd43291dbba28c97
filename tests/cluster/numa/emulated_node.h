// What these tests share. They need the node of tests/rig/README.md, started with
// `--numa --systemd --kernel trixie --memoryless 3 --isolated 14-15`:
//
//   socket       0                  1
//   NUMA node    0       1          2        3 (no memory)      4 (only memory)   5 (empty)
//   CPUs         0-3     4-7        8-11     12-15
//
// Siblings are adjacent. CPU 0 is the floor, and the kernel has isolated CPUs 14 and 15.
#pragma once

#include <string>
#include <vector>

#include "tests/cluster/harness/cluster.h"

namespace dra_cpu::e2e {

// The shared pool while no claim holds anything.
inline CpuSet IdlePool() { return CpuSet::Range(0, 13); }

bool IsWholeCores(const CpuSet& cpus);

// A pod with one claim, and for each request a container of that name that holds only that request.
// It starts much sooner than a pod for each.
Pod PodWithContainerPerRequest(const std::string& name, const std::vector<Request>& requests);

// The CPUs in a container's /run/dra-cpu/FILE, once they are `wanted` or patience runs out.
CpuSet SettledLiveFile(const Cluster& cluster, const std::string& pod, const std::string& file,
                       const CpuSet& wanted, const std::string& container = "app");

// A device's published capacity, likewise.
int SettledCapacity(Cluster& cluster, const std::string& device, int wanted);

// The output of `dra-cpu ARGUMENTS -o json` in the driver's pod.
Json AskDriver(Cluster& cluster, const Words& arguments);

}  // namespace dra_cpu::e2e
