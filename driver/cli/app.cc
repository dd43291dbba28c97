#include "driver/cli/app.h"

#include "driver/api/connect.h"
#include "driver/base/status.h"
#include "driver/cli/cluster/through_kubectl.h"
#include "driver/cli/commands.h"
#include "driver/cli/parser.h"

namespace dra_cpu::cli {
namespace {

absl::StatusOr<ClusterAccess> ConnectDirectly(const Arguments& arguments, std::ostream& /*err*/) {
  ASSIGN_OR_RETURN(api::Connection connection, api::Connect({.kubeconfig = arguments.kubeconfig,
                                                             .context = arguments.context}));
  return ClusterAccess{std::move(connection.client), arguments.name_space.empty()
                                                         ? connection.default_namespace
                                                         : arguments.name_space};
}

// Plugins are also run by programs of other names, such as oc, where there may be no kubectl.
absl::StatusOr<ClusterAccess> ConnectAsPlugin(const Arguments& arguments, std::ostream& err) {
  absl::StatusOr<ClusterAccess> access = ConnectThroughKubectl(arguments, err);
  if (absl::IsFailedPrecondition(access.status()) && arguments.kubectl_flags.empty())
    return ConnectDirectly(arguments, err);
  return access;
}

}  // namespace

int Main(int argc, const char* const* argv, std::ostream& out, std::ostream& err) {
  const bool is_plugin = std::filesystem::path(argv[0]).filename().native().starts_with("kubectl-");
  return Run({.is_plugin = is_plugin,
              .connect = is_plugin ? ConnectAsPlugin : ConnectDirectly,
              .node_commands = NodeCommands{.run = RunCommand,
                                            .topology = TopologyCommand,
                                            .slices = SlicesCommand,
                                            .placement = PlacementCommand,
                                            .status = StatusCommand,
                                            .top = TopCommand,
                                            .doctor = DoctorCommand,
                                            .release = ReleaseCommand}},
             argc, argv, out, err);
}

}  // namespace dra_cpu::cli
