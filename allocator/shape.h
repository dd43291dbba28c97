// What a request demands of its CPUs, beyond their number and group.
#pragma once

#include <vector>

#include "allocator/model.h"
#include "allocator/types.h"

namespace dra_cpu::allocator {

// The online CPUs of that type.
CpuSet CpusOfType(const Model& model, CoreType type);

// Those of `cpus` that share a block, such as a core or a cache, with a CPU outside them.
CpuSet PartsOf(const std::vector<CpuSet>& blocks, const CpuSet& cpus);

// Offline CPUs are not judged.
Unmet UnmetOf(const Model& model, const Holding& holding);

}  // namespace dra_cpu::allocator
