#pragma once

#include <memory>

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

// Applies `config` to `machine`. If the configured floor is all offline, or none is configured, the
// floor is the lowest shareable CPU outside `immovable`.
absl::StatusOr<std::shared_ptr<const Layout>> MakeLayout(Machine machine, const Config& config,
                                                         const CpuSet& immovable = {});

// The node at one moment. Immutable, so threads share it freely.
struct Snapshot {
  std::shared_ptr<const Layout> layout;
  Ledger ledger;
};

}  // namespace dra_cpu::state
