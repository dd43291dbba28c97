#pragma once

#include <filesystem>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/base/latest.h"
#include "driver/plan/container.h"

namespace grpc {
class ChannelCredentials;
}

namespace dra_cpu::cri {

// The runtime's CRI socket. Every call has a deadline, and ends at a stop. Safe to share between
// threads, but the thread that serves NRI must not call Update(), which re-enters the plugin.
class Client {
 public:
  // A runtime that does not list the caller's own pod is not the kubelet's, and counts as none.
  explicit Client(std::filesystem::path socket, std::string own_pod_uid = "");

  // The created and running containers, newest first, with only their names, phases and listings.
  absl::StatusOr<std::vector<plan::Container>> List(const std::stop_token& stop);

  // Completes a listed container from its OCI spec.
  absl::StatusOr<plan::Container> Inspect(plan::Container listed, const std::stop_token& stop);

  // Both, for all containers.
  absl::StatusOr<std::vector<plan::Container>> InspectAll();

  absl::Status Update(const plan::Update& update, const std::stop_token& stop);

  // An error, with the fix, if the last List() found nothing there that speaks CRI. A runtime that
  // is only slow counts as there. A call about one container says nothing of the runtime.
  absl::Status reachable() const { return reachable_.Get(); }

 private:
  template <typename Method, typename Request, typename Response>
  absl::Status Call(Method method, const Request& request, Response& response,
                    const std::stop_token& stop);

  const std::filesystem::path socket_;
  const std::string own_pod_uid_;
  const std::shared_ptr<grpc::ChannelCredentials> credentials_;
  Latest<absl::Status> reachable_;
};

}  // namespace dra_cpu::cri
