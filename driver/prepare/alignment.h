#pragma once

#include <filesystem>
#include <vector>

#include "driver/base/json.h"
#include "driver/prepare/allocation.h"
#include "topology/cpu_set.h"
#include "topology/machine.h"

namespace dra_cpu::prepare {

// The CPUs next to `devices`, going by their entries in this node's `slices`: by PCI address, else
// NUMA node, else PCIe root. A device that does not say where it is does not count.
std::vector<allocator::Neighbourhood> NeighbourhoodsOf(const std::vector<ForeignDevice>& devices,
                                                       const std::vector<Json>& slices,
                                                       const Machine& machine,
                                                       const std::filesystem::path& host_root);

}  // namespace dra_cpu::prepare
