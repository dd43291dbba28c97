#pragma once

#include <filesystem>

#include "absl/status/status.h"

namespace dra_cpu::runtime {

// Reads the kubelet's cpu_manager_state. Returns FailedPrecondition, saying how to switch, if the
// kubelet pins containers itself; NotFound or DataLoss if the file does not tell.
absl::Status CheckCpuManagerPolicy(const std::filesystem::path& state_file);

}  // namespace dra_cpu::runtime
