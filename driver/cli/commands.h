// The subcommands. An error is printed to standard error, and makes the exit status 1.
#pragma once

#include <ostream>

#include "absl/status/status.h"
#include "driver/api/kubectl.h"
#include "driver/cli/command.h"

namespace dra_cpu::cli {

absl::Status RunCommand(const Arguments& arguments, std::ostream& out);
absl::Status TopologyCommand(const Arguments& arguments, std::ostream& out);
absl::Status SlicesCommand(const Arguments& arguments, std::ostream& out);
absl::Status PlacementCommand(const Arguments& arguments, std::ostream& out);
absl::Status StatusCommand(const Arguments& arguments, std::ostream& out);
absl::Status TopCommand(const Arguments& arguments, std::ostream& out);
absl::Status DoctorCommand(const Arguments& arguments, std::ostream& out);
absl::Status ReleaseCommand(const Arguments& arguments, std::ostream& out);
absl::Status NodesCommand(const Arguments& arguments, const ClusterAccess& access,
                          std::ostream& out);
absl::Status ClaimsCommand(const Arguments& arguments, const ClusterAccess& access,
                           std::ostream& out);
absl::Status ExplainCommand(const Arguments& arguments, const ClusterAccess& access,
                            std::ostream& out);

// The plugin's forms of three node commands. They show their progress on `err`.
absl::Status FleetStatusCommand(const Arguments& arguments, api::Kubectl& kubectl,
                                std::ostream& out, std::ostream& err);
absl::Status FleetTopCommand(const Arguments& arguments, api::Kubectl& kubectl, std::ostream& out,
                             std::ostream& err);
absl::Status FleetDoctorCommand(const Arguments& arguments, api::Kubectl& kubectl,
                                std::ostream& out, std::ostream& err);

}  // namespace dra_cpu::cli
