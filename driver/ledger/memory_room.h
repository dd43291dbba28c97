// How much memory each NUMA node has for claims.
#pragma once

#include "absl/status/status.h"
#include "driver/config/config.h"
#include "driver/model/claim.h"
#include "topology/machine.h"

namespace dra_cpu::ledger {

// What is published for the NUMA nodes that hold any of `cpus`. Ordinary memory is what huge pages
// and reservedMemory leave, rounded down.
model::Memory MemoryCapacity(const Machine& machine, const Config& config, const CpuSet& cpus);

model::Memory HeldMemory(const model::Ledger& ledger, int numa_node);

// By how much `wanted` exceeds what a NUMA node has. A node's size drifts a little from one boot to
// the next, and what the scheduler has promised must still fit, so such a difference does not
// count.
model::Memory MemoryShortage(const Machine& machine, const Config& config, int numa_node,
                             const model::Memory& wanted);

// Whether the grants of `claim`, whose groups are set, fit beside `ledger`. Errors are as for
// allocator::Allocator::Place().
absl::Status CheckMemoryFits(const Machine& machine, const Config& config,
                             const model::Ledger& ledger, const model::Claim& claim);

// A size within this of the one before is taken for drift.
inline uint64_t MemoryDrift(uint64_t node_bytes) { return node_bytes / 100; }

}  // namespace dra_cpu::ledger
