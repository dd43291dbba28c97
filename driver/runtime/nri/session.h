#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/base/clock.h"
#include "driver/plan/container.h"
#include "driver/runtime/nri/connection.h"
#include "proto/nri.pb.h"

namespace dra_cpu::ttrpc {
class Request;
}

namespace dra_cpu::nri {

// What a session is for. The functions are called from Session::Serve().
struct Role {
  std::string name;
  std::string index;
  std::vector<Event> events;  // Never empty: to NRI that means all.

  // Gets every created or running container, and fills in the reply.
  std::function<void(std::vector<plan::Container>, SynchronizeResponse&)> synchronize;

  // Returns the encoded reply to one of `events`.
  std::function<std::string(Event, const EventRequest&)> handle;

  // Optional. Told of each call once it is answered.
  std::function<void(std::string_view method, std::chrono::duration<double> took)> answered;
};

// One registration with the runtime: the handshake, then its events. It never calls the runtime's
// UpdateContainers, which can deadlock containerd up to 2.3.
class Session {
 public:
  static absl::StatusOr<std::unique_ptr<Session>> Open(const std::filesystem::path& socket,
                                                       Role role, const Clock& clock);
  Session(Connection connection, Role role, const Clock& clock);

  // Waits until Serve() has something to do, or `wake_fd` is readable.
  void Wait(int wake_fd = -1) const;

  // Answers what has arrived, without blocking. After an error the session is over.
  absl::Status Serve();

  bool synchronized() const { return synchronized_; }
  const ConfigureRequest& runtime() const { return runtime_; }

 private:
  absl::Status Register();
  absl::Status OnRequest(Packet packet);
  absl::StatusOr<std::string> Answer(const ttrpc::Request& request);
  absl::StatusOr<std::string> Configure(const std::string& payload);
  absl::StatusOr<std::string> Synchronize(const std::string& payload);
  absl::StatusOr<std::string> StateChange(const std::string& payload) const;

  Connection connection_;
  const Role role_;
  const Clock& clock_;
  const Time opened_at_;
  Time quiet_at_;  // The runtime sent its next request no earlier than this.
  ConfigureRequest runtime_;
  bool synchronized_ = false;

  // The parts of a Synchronize so far.
  std::unordered_map<std::string, PodSandbox> pods_;
  std::vector<plan::Container> containers_;
};

// Adds the socket and the usual remedy to the error that ended a session.
absl::Status ExplainSessionError(const std::filesystem::path& socket, const absl::Status& error);

}  // namespace dra_cpu::nri
