#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "driver/base/json.h"
#include "driver/cluster/check.h"
#include "topology/machine.h"

namespace dra_cpu::cli {

// Warns if the allocatable memory of `node`, the machine's Node object, counts device memory. The
// kubelet adds up all NUMA nodes, so the scheduler then admits pods that only a GPU's memory could
// hold. Nothing for a machine without device memory.
std::optional<cluster::Check> CheckAllocatableMemory(const Machine& machine,
                                                     const absl::StatusOr<Json>& node);

}  // namespace dra_cpu::cli
