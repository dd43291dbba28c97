// Regular machines, declared in one expression.
#pragma once

#include <filesystem>

#include "topology/machine.h"

namespace dra_cpu::testing {

// Siblings are adjacent: with two threads, CPUs 0 and 1 are one core. Sockets and NUMA nodes count
// from 0 in CPU order, and every node has memory.
struct Shape {
  int sockets = 1;
  int nodes_per_socket = 1;
  int l3_per_node = 1;
  int cores_per_l3 = 4;
  int threads_per_core = 1;
};

Machine MakeMachine(const Shape& shape);

// Writes, or rewrites, the sysfs tree under `host_root` from which ReadMachine() gives `machine`.
void WriteSysfs(const Machine& machine, const std::filesystem::path& host_root);

}  // namespace dra_cpu::testing
