#pragma once

#include <filesystem>
#include <vector>

#include "driver/base/json.h"
#include "driver/prepare/allocation.h"
#include "topology/cpu_set.h"
#include "topology/machine.h"

namespace dra_cpu::prepare {

using Neighbourhoods = std::vector<allocator::Neighbourhood>;

// Adds devices that are next to `near.cpus`. An empty set adds nothing.
void AddDevices(const allocator::Neighbourhood& near, Neighbourhoods& all);

// The CPUs next to `devices`, going by their entries in this node's `slices`: by PCI address, else
// NUMA node, else PCIe root. A device that does not say where it is does not count.
Neighbourhoods NeighbourhoodsOf(const std::vector<ForeignDevice>& devices,
                                const std::vector<Json>& slices, const Machine& machine,
                                const std::filesystem::path& host_root);

}  // namespace dra_cpu::prepare
