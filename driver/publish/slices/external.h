// Devices under `allocator: external`, for a scheduler that names each claim's CPUs. They have the
// form that dra-driver-cpu 0.3 gives them.
#pragma once

#include <vector>

#include "absl/status/status.h"
#include "allocator/types.h"
#include "driver/base/json.h"
#include "topology/machine.h"

namespace dra_cpu::slices {

// It has no level, so that only class dra.cpu selects it, and a capacity that never changes.
Json ExternalDevice(const Machine& machine, const allocator::Group& group);

// FailedPrecondition if a device's cpuIDs or smtLayout is longer than the API allows.
absl::Status CheckCpuListsFit(const std::vector<Json>& devices);

}  // namespace dra_cpu::slices
