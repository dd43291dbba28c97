#pragma once

#include <memory>
#include <ostream>

#include "absl/status/statusor.h"
#include "driver/api/kubectl.h"
#include "driver/cli/command.h"

namespace dra_cpu::cli {

// FailedPrecondition if there is no kubectl. What it prints for the user goes to `err`.
absl::StatusOr<std::unique_ptr<api::Kubectl>> OpenKubectl(const Arguments& arguments,
                                                          std::ostream& err);
absl::StatusOr<ClusterAccess> ConnectThroughKubectl(const Arguments& arguments, std::ostream& err);

}  // namespace dra_cpu::cli
