// The steps of ReadMachine(), in order. Each fills in its part of `machine`. Not installed.
#pragma once

#include "absl/status/status.h"
#include "topology/machine.h"
#include "topology/sysfs.h"

namespace dra_cpu::sysfs {

// online, offline, isolated and mask_width.
absl::Status ReadCpuStates(const Tree& tree, Machine& machine);

// cores, sockets and l3_groups.
absl::Status ReadCpuGroups(const Tree& tree, Machine& machine);

void ReadCoreTypes(const Tree& tree, Machine& machine);

// numa_nodes. Device memory gets no source yet, and the evidence that holds if nothing names it.
absl::Status ReadNumaNodes(const Tree& tree, Machine& machine);

void ReadMemorySources(const Tree& tree, const MemoryOverrides& overrides, Machine& machine);

void ReadPcieRoots(const Tree& tree, Machine& machine);

// Changes with any node's huge pages, or its size in GiB.
std::string MemoryFingerprint(const Tree& tree);

}  // namespace dra_cpu::sysfs
