#include "driver/publish/pod_resources.h"

#include <grpcpp/server.h>

#include <algorithm>

#include "driver/base/status.h"
#include "driver/runtime/grpc_server.h"
#include "driver/runtime/pod_resources.h"
#include "proto/pod_resources.grpc.pb.h"

namespace dra_cpu::publish {
namespace {

void FillIn(const status::NodeStatus& status, v1::PodResources& pod) {
  for (const status::ContainerStatus& known : status.containers) {
    if (known.exclusive.empty() || known.pod.name != pod.name() ||
        known.pod.name_space != pod.name_space()) {
      continue;
    }
    for (v1::ContainerResources& container : *pod.mutable_containers()) {
      if (container.name() != known.name) continue;
      container.clear_cpu_ids();
      for (const int cpu : known.exclusive) container.add_cpu_ids(cpu);
    }
  }
}

void FillIn(const status::NodeStatus& status, v1::GetPodResourcesResponse& response) {
  FillIn(status, *response.mutable_pod_resources());
}

void FillIn(const status::NodeStatus& status, v1::ListPodResourcesResponse& response) {
  for (v1::PodResources& pod : *response.mutable_pod_resources()) FillIn(status, pod);
}

void FillIn(const status::NodeStatus& status, v1::AllocatableResourcesResponse& response) {
  if (!status.snapshot) return;
  response.clear_cpu_ids();
  for (const int cpu : status.snapshot->layout->allocator.groups().front().grantable) {
    response.add_cpu_ids(cpu);
  }
}

class Relay : public PodResourcesServer, public v1::PodResourcesLister::Service {
 public:
  Relay(const Paths& paths, const status::Feed& feed)
      : kubelet_(paths.kubelet_pod_resources(), std::chrono::seconds(5)), feed_(feed) {}

  ~Relay() override {
    if (server_) server_->Shutdown(std::chrono::system_clock::now());
  }

  absl::Status Listen(const std::filesystem::path& socket) {
    ASSIGN_OR_RETURN(server_, runtime::StartGrpcServer({socket}, {this}));
    return absl::OkStatus();
  }

  grpc::Status List(grpc::ServerContext*, const v1::ListPodResourcesRequest* request,
                    v1::ListPodResourcesResponse* response) override {
    return Answer(*request, *response);
  }

  grpc::Status Get(grpc::ServerContext*, const v1::GetPodResourcesRequest* request,
                   v1::GetPodResourcesResponse* response) override {
    return Answer(*request, *response);
  }

  grpc::Status GetAllocatableResources(grpc::ServerContext*,
                                       const v1::AllocatableResourcesRequest* request,
                                       v1::AllocatableResourcesResponse* response) override {
    return Answer(*request, *response);
  }

 private:
  // While the daemon cannot see containers, an answer would say that none has CPUs of its own.
  template <typename Request, typename Response>
  grpc::Status Answer(const Request& request, Response& response) const {
    absl::StatusOr<Response> answer = kubelet_.Ask(request);
    if (!answer.ok()) {
      return {static_cast<grpc::StatusCode>(answer.status().code()), Message(answer.status())};
    }
    const std::shared_ptr<const status::NodeStatus> status = feed_.Get();
    if (!status->containers_unknown.empty()) return {grpc::UNAVAILABLE, status->containers_unknown};
    response = *std::move(answer);
    FillIn(*status, response);
    return grpc::Status::OK;
  }

  const runtime::PodResources kubelet_;
  const status::Feed& feed_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<PodResourcesServer>> PodResourcesServer::Start(
    const Paths& paths, const status::Feed& feed) {
  auto relay = std::make_unique<Relay>(paths, feed);
  RETURN_IF_ERROR(relay->Listen(paths.pod_resources()));
  return relay;
}

}  // namespace dra_cpu::publish
