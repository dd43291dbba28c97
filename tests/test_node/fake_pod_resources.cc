#include "tests/test_node/fake_pod_resources.h"

#include <thread>

#include "driver/runtime/grpc_server.h"
#include "tests/support/checks.h"

namespace dra_cpu::testing {

FakePodResources::FakePodResources(const std::filesystem::path& socket)
    : server_(Must(runtime::StartGrpcServer({socket}, {this}))) {}

FakePodResources::~FakePodResources() { server_->Shutdown(std::chrono::system_clock::now()); }

void FakePodResources::Add(const v1::PodResources& pod) {
  pods_.Update([&](v1::ListPodResourcesResponse& pods) { *pods.add_pod_resources() = pod; });
}

grpc::Status FakePodResources::List(grpc::ServerContext* context,
                                    const v1::ListPodResourcesRequest*,
                                    v1::ListPodResourcesResponse* response) {
  while (hangs_ && !context->IsCancelled())
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  if (turned_away_-- > 0) return {grpc::RESOURCE_EXHAUSTED, "rejected by rate limit"};
  *response = pods_.Get();
  return grpc::Status::OK;
}

grpc::Status FakePodResources::Get(grpc::ServerContext* context,
                                   const v1::GetPodResourcesRequest* request,
                                   v1::GetPodResourcesResponse* response) {
  v1::ListPodResourcesResponse all;
  if (grpc::Status status = List(context, nullptr, &all); !status.ok()) return status;
  for (const v1::PodResources& pod : all.pod_resources()) {
    if (pod.name() != request->pod_name()) continue;
    *response->mutable_pod_resources() = pod;
    return grpc::Status::OK;
  }
  return {grpc::UNKNOWN, "no such pod"};
}

}  // namespace dra_cpu::testing
