#include "driver/cli/cluster/through_kubectl.h"

#include "driver/api/kubectl.h"
#include "driver/base/status.h"

namespace dra_cpu::cli {

absl::StatusOr<ClusterAccess> ConnectThroughKubectl(const Arguments& arguments, std::ostream& err) {
  std::vector<std::string> flags = arguments.kubectl_flags;
  if (!arguments.kubeconfig.empty())
    flags.push_back("--kubeconfig=" + arguments.kubeconfig.native());
  if (!arguments.context.empty()) flags.push_back("--context=" + arguments.context);
  auto kubectl = std::make_unique<api::Kubectl>(std::move(flags), err);
  ASSIGN_OR_RETURN(const std::string usual, kubectl->DefaultNamespace());
  return ClusterAccess{std::move(kubectl),
                       arguments.name_space.empty() ? usual : arguments.name_space};
}

}  // namespace dra_cpu::cli
