#include "driver/cli/cluster/through_kubectl.h"

#include "driver/base/status.h"

namespace dra_cpu::cli {

absl::StatusOr<std::unique_ptr<api::Kubectl>> OpenKubectl(const Arguments& arguments,
                                                          std::ostream& err) {
  std::vector<std::string> flags = arguments.kubectl_flags;
  if (!arguments.kubeconfig.empty())
    flags.push_back("--kubeconfig=" + arguments.kubeconfig.native());
  if (!arguments.context.empty()) flags.push_back("--context=" + arguments.context);
  return api::Kubectl::Open(std::move(flags), err);
}

absl::StatusOr<ClusterAccess> ConnectThroughKubectl(const Arguments& arguments, std::ostream& err) {
  ASSIGN_OR_RETURN(auto kubectl, OpenKubectl(arguments, err));
  std::string name_space =
      arguments.name_space.empty() ? kubectl->default_namespace() : arguments.name_space;
  return ClusterAccess{std::move(kubectl), std::move(name_space)};
}

}  // namespace dra_cpu::cli
