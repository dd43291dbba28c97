#include "driver/runtime/kubelet_config.h"

#include "driver/api/connect.h"
#include "driver/base/status.h"

namespace dra_cpu::runtime {
namespace {

absl::StatusOr<api::Endpoint> EndpointOf(const Json& node) {
  constexpr int kUsualPort = 10250;
  const Json& status = At(node, "status");
  for (const Json& address : At(status, "addresses")) {
    if (TextAt(address, "type") != "InternalIP") continue;
    const int64_t port =
        IntegerAt(status, "daemonEndpoints", "kubeletEndpoint", "Port").value_or(kUsualPort);
    return api::Endpoint{.host = TextAt(address, "address"), .port = static_cast<int>(port)};
  }
  return absl::NotFoundError("the Node has no InternalIP");
}

}  // namespace

absl::StatusOr<KubeletConfig> FetchKubeletConfig(const std::string& node_name) {
  const api::ConnectOptions options{.timeout = std::chrono::seconds(3)};
  ASSIGN_OR_RETURN(const auto server, api::ConnectFromPod(options));
  ASSIGN_OR_RETURN(const Json node, server->Get("/api/v1/nodes/" + api::Escape(node_name)));
  ASSIGN_OR_RETURN(const api::Endpoint endpoint, EndpointOf(node));
  ASSIGN_OR_RETURN(const auto kubelet, api::ConnectFromPod(options, endpoint));
  ASSIGN_OR_RETURN(const Json page, kubelet->Get("/configz"));
  const Json& config = At(page, "kubeletconfig");
  ASSIGN_OR_RETURN(const CpuSet reserved, CpuSet::Parse(TextAt(config, "reservedSystemCPUs")));
  return KubeletConfig{reserved};
}

}  // namespace dra_cpu::runtime
