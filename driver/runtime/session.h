#pragma once

#include <poll.h>

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/runtime/connection.h"
#include "driver/runtime/container.h"
#include "proto/nri.pb.h"

namespace dra_cpu::ttrpc {
class Request;
}

namespace dra_cpu::runtime {

using Clock = std::chrono::steady_clock;

// What a session is for. The functions are called from Session::Serve().
struct Role {
  std::string name;
  std::string index;
  std::vector<nri::Event> events;  // Never empty: to NRI that means all.

  // Gets every created or running container, and returns the updates for the reply.
  std::function<std::vector<ResourceUpdate>(std::vector<Container>)> synchronize;

  // Returns the encoded reply to one of `events`.
  std::function<std::string(nri::Event, const nri::EventRequest&)> handle;

  // Optional. Told of each call once it is answered.
  std::function<void(std::string_view method, std::chrono::duration<double> took)> answered;
};

// A role that is only there for its Synchronize, and stays out of every other plugin's way.
Role SynchronizeOnly(std::string name, decltype(Role::synchronize) synchronize);

// One registration with the runtime: the handshake, then its events. No method blocks, so one
// thread can serve several sessions.
class Session {
 public:
  static absl::StatusOr<std::unique_ptr<Session>> Open(const std::filesystem::path& socket,
                                                       Role role);
  Session(Connection connection, Role role);

  // Call Serve() when this is ready, and at the deadline.
  pollfd interest() const { return connection_.interest(); }
  std::optional<Clock::time_point> deadline() const { return deadline_; }

  // Answers what has arrived. After an error the session is over.
  absl::Status Serve();

  // Calls UpdateContainers, one call at a time; Serve() passes the outcome to `done`.
  absl::Status SendUpdates(const std::vector<ResourceUpdate>& updates,
                           std::function<void(const absl::Status&)> done);

  bool synchronized() const { return synchronized_; }
  const nri::ConfigureRequest& runtime() const { return runtime_; }

 private:
  absl::Status Call(const std::string& method, std::string payload);
  absl::Status OnResponse(const Packet& packet);
  absl::Status OnRequest(const Packet& packet);
  absl::StatusOr<std::string> Answer(const ttrpc::Request& request);
  absl::StatusOr<std::string> Configure(const std::string& payload);
  absl::StatusOr<std::string> Synchronize(const std::string& payload);
  absl::StatusOr<std::string> StateChange(const std::string& payload) const;

  Connection connection_;
  Role role_;
  nri::ConfigureRequest runtime_;
  bool synchronized_ = false;
  std::optional<Clock::time_point> deadline_;

  uint32_t next_stream_ = 1;
  uint32_t update_stream_ = 0;
  std::function<void(const absl::Status&)> update_done_;

  // The parts of a Synchronize so far.
  std::unordered_map<std::string, Pod> pods_;
  std::vector<Container> containers_;
};

// Waits until one of `sessions` needs serving, `wake_fd` is readable, or it is `until`. Null
// sessions and a descriptor of -1 are skipped.
void AwaitSessions(const std::vector<const Session*>& sessions, int wake_fd,
                   std::optional<Clock::time_point> until);

// Adds the socket and the usual remedy to the error that ended a session.
absl::Status ExplainSessionError(const std::filesystem::path& socket, const absl::Status& error);

}  // namespace dra_cpu::runtime
