// Which CPUs are next to a device.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "topology/cpu_set.h"
#include "topology/machine.h"

namespace dra_cpu {

struct Locality {
  CpuSet cpus;                   // Online, and never empty.
  std::optional<int> numa_node;  // The node with CPUs that is nearest; unset if no one node is.
  std::string pcie_root;         // Such as "pci0000:40"; empty if sysfs does not show it.
};

// Locates a PCI address or a network interface. Where sysfs gives the device no node, the answer is
// the CPUs it lists as local, else all CPUs. Returns NotFound for an unknown device.
absl::StatusOr<Locality> LocateDevice(const std::filesystem::path& host_root,
                                      const Machine& machine, std::string_view device);

// The CPUs local to a PCIe root such as "pci0000:40". Returns NotFound for an unknown root.
absl::StatusOr<CpuSet> CpusNearPcieRoot(const std::filesystem::path& host_root,
                                        const Machine& machine, std::string_view root);

// A node's CPUs; a node without any stands for the nearest that have some. Empty if it is unknown.
CpuSet CpusNearNode(const Machine& machine, int node);

}  // namespace dra_cpu
