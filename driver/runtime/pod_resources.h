#pragma once

#include <chrono>
#include <filesystem>
#include <utility>

#include "absl/status/statusor.h"
#include "proto/pod_resources.pb.h"

namespace dra_cpu::runtime {

// The kubelet's PodResources socket. It is rate-limited, so a call that it turns away is repeated
// within `patience`. Errors are the kubelet's own. Safe to share between threads.
class PodResources {
 public:
  PodResources(std::filesystem::path socket, std::chrono::milliseconds patience)
      : socket_(std::move(socket)), patience_(patience) {}

  absl::StatusOr<v1::ListPodResourcesResponse> Ask(
      const v1::ListPodResourcesRequest& request) const;
  absl::StatusOr<v1::GetPodResourcesResponse> Ask(const v1::GetPodResourcesRequest& request) const;
  absl::StatusOr<v1::AllocatableResourcesResponse> Ask(
      const v1::AllocatableResourcesRequest& request) const;

 private:
  template <typename Response, typename Method, typename Request>
  absl::StatusOr<Response> Call(Method method, const Request& request) const;

  std::filesystem::path socket_;
  std::chrono::milliseconds patience_;
};

}  // namespace dra_cpu::runtime
