#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "allocator/allocator.h"
#include "driver/config/config.h"
#include "driver/state/ledger.h"
#include "topology/machine.h"

namespace dra_cpu::state {

// What each CPU of a machine is for. All sets hold online CPUs only.
struct Layout {
  Machine machine;
  CpuSet reserved;   // For the host.
  CpuSet floor;      // Never granted and never empty.
  CpuSet shareable;  // The shared pool while nothing is taken. Includes the floor.
  allocator::Allocator allocator;
};

// Applies `config` to `machine`. The floor stays off `held` CPUs while there is another way: if
// none is configured, or none of it is usable, it is the lowest shareable CPU that is not held.
absl::StatusOr<std::shared_ptr<const Layout>> MakeLayout(Machine machine, const Config& config,
                                                         const CpuSet& held = {});

// What is odd about a usable layout, with the fix; or nothing.
std::string LayoutWarning(const Layout& layout);

// The node at one moment. Immutable, so threads share it freely.
struct Snapshot {
  std::shared_ptr<const Layout> layout;
  Ledger ledger;

  // By claim UID: CPUs that it holds though they went offline or were reserved, and cannot leave.
  std::map<std::string, CpuSet> stranded;

  bool moves_allowed = true;  // False where nothing could re-pin a container.
};

// Every grant, in the ledger's order, as the allocator is to see it.
std::vector<allocator::Holding> Holdings(const Snapshot& snapshot);

}  // namespace dra_cpu::state
