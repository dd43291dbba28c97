#include "driver/runtime/nri/session.h"

#include <poll.h>

#include <array>
#include <utility>

#include "driver/base/status.h"
#include "driver/runtime/nri/messages.h"
#include "proto/ttrpc.pb.h"

namespace dra_cpu::nri {
namespace {

constexpr char kPluginService[] = "nri.pkg.api.v1alpha1.Plugin";
constexpr char kRuntimeService[] = "nri.pkg.api.v1alpha1.Runtime";
constexpr size_t kMaxListed = 200'000;  // Pods and containers in one Synchronize.

// Long, because a runtime makes a Synchronize wait for containers that are stopping.
constexpr std::chrono::seconds kRuntimePatience(120);

constexpr std::array<std::pair<std::string_view, Event>, 9> kEventMethods = {{
    {"RemovePodSandbox", REMOVE_POD_SANDBOX},
    {"CreateContainer", CREATE_CONTAINER},
    {"PostCreateContainer", POST_CREATE_CONTAINER},
    {"StartContainer", START_CONTAINER},
    {"PostStartContainer", POST_START_CONTAINER},
    {"UpdateContainer", UPDATE_CONTAINER},
    {"PostUpdateContainer", POST_UPDATE_CONTAINER},
    {"StopContainer", STOP_CONTAINER},
    {"RemoveContainer", REMOVE_CONTAINER},
}};

template <typename Proto>
absl::StatusOr<Proto> Decode(const std::string& bytes) {
  Proto message;
  if (message.ParseFromString(bytes)) return message;
  return Invalid("the runtime sent a malformed %s", message.GetTypeName());
}

absl::Status CheckRegistration(const Packet& reply) {
  ASSIGN_OR_RETURN(const auto response, Decode<ttrpc::Response>(reply.body));
  return Within("the registration was refused",
                absl::Status(static_cast<absl::StatusCode>(response.status().code()),
                             response.status().message()));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Session>> Session::Open(const std::filesystem::path& socket,
                                                       Role role, const Clock& clock) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Open(socket));
  auto session = std::make_unique<Session>(std::move(connection), std::move(role), clock);
  RETURN_IF_ERROR(session->Register());
  return session;
}

Session::Session(Connection connection, Role role, const Clock& clock)
    : connection_(std::move(connection)),
      role_(std::move(role)),
      clock_(clock),
      opened_at_(clock.Now()),
      quiet_at_(opened_at_) {}

// Before the Synchronize it looks often, which is how `quiet_at_` stays close to the truth.
void Session::Wait(int wake_fd) const {
  constexpr int kLookEveryMillis = 100;
  std::array<pollfd, 2> interests = {connection_.interest(), {.fd = wake_fd, .events = POLLIN}};
  poll(interests.data(), interests.size(), synchronized_ ? -1 : kLookEveryMillis);
}

absl::Status Session::Serve() {
  const Time now = clock_.Now();
  RETURN_IF_ERROR(connection_.Drain());
  ASSIGN_OR_RETURN(std::vector<Packet> packets, connection_.Receive());
  if (packets.empty() && !connection_.mid_message()) quiet_at_ = now;
  for (Packet& packet : packets) {
    if (packet.channel == Channel::kPlugin && packet.type == PacketType::kRequest) {
      RETURN_IF_ERROR(OnRequest(std::move(packet)));
    } else if (packet.channel == Channel::kRuntime && packet.type == PacketType::kResponse) {
      RETURN_IF_ERROR(CheckRegistration(packet));
    }
  }
  if (!synchronized_ && now >= opened_at_ + kRuntimePatience) {
    return absl::DeadlineExceededError(
        absl::StrFormat("the runtime did not answer in %d s", kRuntimePatience.count()));
  }
  return absl::OkStatus();
}

absl::Status Session::Register() {
  RegisterPluginRequest registration;
  registration.set_plugin_name(role_.name);
  registration.set_plugin_idx(role_.index);
  ttrpc::Request request;
  request.set_service(kRuntimeService);
  request.set_method("RegisterPlugin");
  request.set_payload(registration.SerializeAsString());
  return connection_.Send(
      {.channel = Channel::kRuntime, .stream = 1, .body = request.SerializeAsString()});
}

absl::Status Session::OnRequest(Packet packet) {
  const Time start = clock_.Now();
  ASSIGN_OR_RETURN(const auto request, Decode<ttrpc::Request>(std::exchange(packet.body, {})));
  absl::StatusOr<std::string> answer = Answer(request);
  // An error reply would fail somebody's container. Hanging up does not, and leads to a repair.
  if (!answer.ok() && !absl::IsUnimplemented(answer.status())) return answer.status();

  ttrpc::Response response;
  if (answer.ok()) {
    response.mutable_payload()->swap(*answer);
  } else {
    response.mutable_status()->set_code(answer.status().raw_code());
    response.mutable_status()->set_message(Message(answer.status()));
  }
  const Time sent_after = std::exchange(quiet_at_, clock_.Now());
  RETURN_IF_ERROR(connection_.Send({.channel = Channel::kPlugin,
                                    .stream = packet.stream,
                                    .type = PacketType::kResponse,
                                    .body = response.SerializeAsString()}));
  const Time end = clock_.Now();
  if (answer.ok() && role_.answered) role_.answered(request.method(), end - start);

  // After a late Synchronize, containerd 1.7 keeps the socket open and never uses it again. Its
  // timer also ran while the request waited to be read, as it does for a starved daemon.
  if (request.method() == "Synchronize" && request.timeout_nano() > 0 &&
      end - sent_after > std::chrono::nanoseconds(request.timeout_nano())) {
    return absl::DeadlineExceededError(
        "a reply missed the runtime's plugin_request_timeout; if that repeats, raise it");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> Session::Answer(const ttrpc::Request& request) {
  const std::string& method = request.method();
  if (request.service() != kPluginService) return absl::UnimplementedError("unknown service");
  if (method == "Configure") return Configure(request.payload());
  if (method == "Synchronize") return Synchronize(request.payload());
  if (method == "StateChange") return StateChange(request.payload());
  if (method == "Shutdown") return std::string();
  for (const auto& [name, event] : kEventMethods) {
    if (name != method) continue;
    ASSIGN_OR_RETURN(const auto message, Decode<EventRequest>(request.payload()));
    return role_.handle(event, message);
  }
  return absl::UnimplementedError("unknown method");
}

absl::StatusOr<std::string> Session::Configure(const std::string& payload) {
  ASSIGN_OR_RETURN(runtime_, Decode<ConfigureRequest>(payload));
  ConfigureResponse response;
  for (const Event event : role_.events) {
    response.set_events(response.events() | 1 << (event - 1));
  }
  return response.SerializeAsString();
}

absl::StatusOr<std::string> Session::Synchronize(const std::string& payload) {
  ASSIGN_OR_RETURN(const auto part, Decode<SynchronizeRequest>(payload));
  for (const PodSandbox& pod : part.pods()) pods_[pod.id()] = pod;
  for (const Container& container : part.containers()) {
    containers_.push_back(ReadContainer(container));
  }
  if (pods_.size() + containers_.size() > kMaxListed) {
    return absl::OutOfRangeError(absl::StrFormat(
        "the runtime lists over %d pods and containers, which is the limit", kMaxListed));
  }
  SynchronizeResponse response;
  response.set_more(part.more());
  if (part.more()) return response.SerializeAsString();

  for (plan::Container& container : containers_) ReadPod(pods_[container.sandbox_id], container);
  pods_.clear();
  role_.synchronize(std::exchange(containers_, {}), response);
  synchronized_ = true;
  return response.SerializeAsString();
}

absl::StatusOr<std::string> Session::StateChange(const std::string& payload) const {
  ASSIGN_OR_RETURN(auto change, Decode<StateChangeEvent>(payload));
  // Replies to these three carry updates, which a notification has no room for.
  const Event event = change.event();
  if (event == CREATE_CONTAINER || event == UPDATE_CONTAINER || event == STOP_CONTAINER) {
    return std::string();
  }
  EventRequest request;
  request.mutable_pod()->Swap(change.mutable_pod());
  request.mutable_container()->Swap(change.mutable_container());
  return role_.handle(event, request);
}

absl::Status ExplainSessionError(const std::filesystem::path& socket, const absl::Status& error) {
  if (absl::IsOutOfRange(error) || absl::IsDeadlineExceeded(error)) {  // The socket is fine.
    return absl::UnavailableError(
        absl::StrFormat("no NRI connection at %s: %s", socket.native(), error.message()));
  }
  return absl::UnavailableError(absl::StrFormat(
      "no NRI connection at %s: %s; check that the container runtime is running with NRI enabled "
      "(containerd 1.7 needs `disable = false` under [plugins.\"io.containerd.nri.v1.nri\"]) and "
      "that --nri-socket names its socket",
      socket.native(), error.message()));
}

}  // namespace dra_cpu::nri
