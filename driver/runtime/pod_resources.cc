#include "driver/runtime/pod_resources.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <thread>

#include "proto/pod_resources.grpc.pb.h"

namespace dra_cpu::runtime {

using Lister = v1::PodResourcesLister::Stub;

// Each call has a connection of its own, so that none sits out a back-off after a restart.
template <typename Response, typename Method, typename Request>
absl::StatusOr<Response> PodResources::Call(Method method, const Request& request) const {
  constexpr std::chrono::milliseconds kRateLimit(10);
  constexpr int kMaxReplyBytes = 64 << 20;
  if (std::error_code absent; !is_socket(socket_, absent)) {
    return absl::UnavailableError("the kubelet has no socket at " + socket_.native());
  }
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxReplyBytes);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  Lister stub(grpc::CreateCustomChannel("unix:" + socket_.native(),
                                        grpc::InsecureChannelCredentials(), arguments));
  const auto deadline = std::chrono::system_clock::now() + patience_;
  while (true) {
    grpc::ClientContext context;
    context.set_deadline(deadline);
    Response response;
    const grpc::Status outcome = (stub.*method)(&context, request, &response);
    if (outcome.ok()) return response;
    if (outcome.error_code() != grpc::RESOURCE_EXHAUSTED ||
        std::chrono::system_clock::now() + kRateLimit >= deadline) {
      return absl::Status(static_cast<absl::StatusCode>(outcome.error_code()),
                          outcome.error_message());
    }
    std::this_thread::sleep_for(kRateLimit);
  }
}

absl::StatusOr<v1::ListPodResourcesResponse> PodResources::Ask(
    const v1::ListPodResourcesRequest& request) const {
  return Call<v1::ListPodResourcesResponse>(&Lister::List, request);
}

absl::StatusOr<v1::GetPodResourcesResponse> PodResources::Ask(
    const v1::GetPodResourcesRequest& request) const {
  return Call<v1::GetPodResourcesResponse>(&Lister::Get, request);
}

absl::StatusOr<v1::AllocatableResourcesResponse> PodResources::Ask(
    const v1::AllocatableResourcesRequest& request) const {
  return Call<v1::AllocatableResourcesResponse>(&Lister::GetAllocatableResources, request);
}

}  // namespace dra_cpu::runtime
