#pragma once

#include "absl/status/status.h"
#include "driver/config/paths.h"

namespace dra_cpu::runtime {

// Returns FailedPrecondition, saying how to switch, if the kubelet pins containers itself. It asks
// the kubelet, and failing that reads its cpu_manager_state: NotFound or DataLoss if neither tells.
absl::Status CheckCpuManagerPolicy(const Paths& paths);

}  // namespace dra_cpu::runtime
