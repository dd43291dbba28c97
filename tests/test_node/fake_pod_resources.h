#pragma once

#include <grpcpp/server.h>

#include <atomic>
#include <filesystem>
#include <memory>

#include "driver/base/latest.h"
#include "proto/pod_resources.grpc.pb.h"

namespace dra_cpu::testing {

// The kubelet's PodResources socket, from construction to destruction. Safe from any thread.
class FakePodResources : private v1::PodResourcesLister::Service {
 public:
  explicit FakePodResources(const std::filesystem::path& socket);
  ~FakePodResources() override;

  void Add(const v1::PodResources& pod);
  void TurnAway(int calls) { turned_away_ = calls; }  // As its rate limit does.
  void Hang() { hangs_ = true; }

 private:
  grpc::Status List(grpc::ServerContext* context, const v1::ListPodResourcesRequest*,
                    v1::ListPodResourcesResponse* response) override;
  grpc::Status Get(grpc::ServerContext* context, const v1::GetPodResourcesRequest* request,
                   v1::GetPodResourcesResponse* response) override;
  grpc::Status GetAllocatableResources(grpc::ServerContext*, const v1::AllocatableResourcesRequest*,
                                       v1::AllocatableResourcesResponse*) override {
    return grpc::Status::OK;
  }

  Latest<v1::ListPodResourcesResponse> pods_;
  std::atomic<int> turned_away_ = 0;
  std::atomic<bool> hangs_ = false;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace dra_cpu::testing
