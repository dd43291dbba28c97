#pragma once

#include <ostream>

#include "absl/status/statusor.h"
#include "driver/cli/command.h"

namespace dra_cpu::cli {

// FailedPrecondition if there is no kubectl. What it prints for the user goes to `err`.
absl::StatusOr<ClusterAccess> ConnectThroughKubectl(const Arguments& arguments, std::ostream& err);

}  // namespace dra_cpu::cli
