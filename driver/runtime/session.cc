#include "driver/runtime/session.h"

#include <algorithm>
#include <array>
#include <utility>

#include "driver/base/status.h"
#include "driver/runtime/messages.h"
#include "proto/ttrpc.pb.h"

namespace dra_cpu::runtime {
namespace {

constexpr char kPluginService[] = "nri.pkg.api.v1alpha1.Plugin";
constexpr char kRuntimeService[] = "nri.pkg.api.v1alpha1.Runtime";
constexpr uint32_t kRegistrationStream = 1;
constexpr size_t kMaxListed = 200'000;  // Pods and containers in one Synchronize.

// Long, because a runtime makes a Synchronize wait for containers that are stopping.
constexpr std::chrono::seconds kRuntimePatience(120);

constexpr std::array<std::pair<std::string_view, nri::Event>, 9> kEventMethods = {{
    {"RemovePodSandbox", nri::REMOVE_POD_SANDBOX},
    {"CreateContainer", nri::CREATE_CONTAINER},
    {"PostCreateContainer", nri::POST_CREATE_CONTAINER},
    {"StartContainer", nri::START_CONTAINER},
    {"PostStartContainer", nri::POST_START_CONTAINER},
    {"UpdateContainer", nri::UPDATE_CONTAINER},
    {"PostUpdateContainer", nri::POST_UPDATE_CONTAINER},
    {"StopContainer", nri::STOP_CONTAINER},
    {"RemoveContainer", nri::REMOVE_CONTAINER},
}};

template <typename Proto>
absl::StatusOr<Proto> Decode(const std::string& bytes) {
  Proto message;
  if (message.ParseFromString(bytes)) return message;
  return Invalid("the runtime sent a malformed %s", message.GetTypeName());
}

}  // namespace

Role SynchronizeOnly(std::string name, decltype(Role::synchronize) synchronize) {
  // It must subscribe to something. This event is rare, and no reply to it has any effect.
  return {.name = std::move(name),
          .index = "99",
          .events = {nri::POST_UPDATE_CONTAINER},
          .synchronize = std::move(synchronize),
          .handle = [](nri::Event, const nri::EventRequest&) { return std::string(); }};
}

absl::StatusOr<std::unique_ptr<Session>> Session::Open(const std::filesystem::path& socket,
                                                       Role role) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Open(socket));
  nri::RegisterPluginRequest registration;
  registration.set_plugin_name(role.name);
  registration.set_plugin_idx(role.index);
  auto session = std::make_unique<Session>(std::move(connection), std::move(role));
  RETURN_IF_ERROR(session->Call("RegisterPlugin", registration.SerializeAsString()));
  return session;
}

Session::Session(Connection connection, Role role)
    : connection_(std::move(connection)), role_(std::move(role)) {}

absl::Status Session::Serve() {
  RETURN_IF_ERROR(connection_.Drain());
  ASSIGN_OR_RETURN(const std::vector<Packet> packets, connection_.Receive());
  for (const Packet& packet : packets) {
    if (packet.channel == Channel::kPlugin && packet.type == PacketType::kRequest) {
      RETURN_IF_ERROR(OnRequest(packet));
    } else if (packet.channel == Channel::kRuntime && packet.type == PacketType::kResponse) {
      RETURN_IF_ERROR(OnResponse(packet));
    }
  }
  if (deadline_ && Clock::now() >= *deadline_) {
    return absl::DeadlineExceededError(
        absl::StrFormat("the runtime did not answer in %d s", kRuntimePatience.count()));
  }
  return absl::OkStatus();
}

absl::Status Session::SendUpdates(const std::vector<ResourceUpdate>& updates,
                                  std::function<void(const absl::Status&)> done) {
  nri::ContainerUpdates request;
  WriteUpdates(updates, *request.mutable_update());
  update_stream_ = next_stream_;
  update_done_ = std::move(done);
  return Call("UpdateContainers", request.SerializeAsString());
}

absl::Status Session::Call(const std::string& method, std::string payload) {
  ttrpc::Request request;
  request.set_service(kRuntimeService);
  request.set_method(method);
  request.set_payload(std::move(payload));
  deadline_ = Clock::now() + kRuntimePatience;
  return connection_.Send({.channel = Channel::kRuntime,
                           .stream = std::exchange(next_stream_, next_stream_ + 2),
                           .type = PacketType::kRequest,
                           .body = request.SerializeAsString()});
}

absl::Status Session::OnResponse(const Packet& packet) {
  ASSIGN_OR_RETURN(const auto response, Decode<ttrpc::Response>(packet.body));
  const absl::Status outcome(static_cast<absl::StatusCode>(response.status().code()),
                             response.status().message());
  if (packet.stream == kRegistrationStream) return Within("the registration was refused", outcome);
  if (packet.stream == update_stream_ && update_done_) {
    deadline_.reset();
    std::exchange(update_done_, nullptr)(outcome);
  }
  return absl::OkStatus();
}

absl::Status Session::OnRequest(const Packet& packet) {
  const Clock::time_point start = Clock::now();
  ASSIGN_OR_RETURN(const auto request, Decode<ttrpc::Request>(packet.body));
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
  RETURN_IF_ERROR(connection_.Send({.channel = Channel::kPlugin,
                                    .stream = packet.stream,
                                    .type = PacketType::kResponse,
                                    .body = response.SerializeAsString()}));
  const Clock::duration took = Clock::now() - start;
  if (answer.ok() && role_.answered) role_.answered(request.method(), took);

  // After a late Synchronize, containerd 1.7 keeps the socket open and never uses it again.
  if (request.timeout_nano() > 0 && took > std::chrono::nanoseconds(request.timeout_nano())) {
    return absl::DeadlineExceededError("a reply missed the runtime's plugin_request_timeout");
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
    ASSIGN_OR_RETURN(const auto message, Decode<nri::EventRequest>(request.payload()));
    return role_.handle(event, message);
  }
  return absl::UnimplementedError("unknown method");
}

absl::StatusOr<std::string> Session::Configure(const std::string& payload) {
  ASSIGN_OR_RETURN(runtime_, Decode<nri::ConfigureRequest>(payload));
  nri::ConfigureResponse response;
  for (const nri::Event event : role_.events) {
    response.set_events(response.events() | 1 << (event - 1));
  }
  return response.SerializeAsString();
}

absl::StatusOr<std::string> Session::Synchronize(const std::string& payload) {
  ASSIGN_OR_RETURN(const auto part, Decode<nri::SynchronizeRequest>(payload));
  for (const nri::PodSandbox& pod : part.pods()) pods_[pod.id()] = ReadPod(pod);
  CpulistCache cpulists;
  for (const nri::Container& container : part.containers()) {
    containers_.push_back(ReadContainer(container, cpulists));
  }
  if (pods_.size() + containers_.size() > kMaxListed) {
    return Invalid("the runtime lists over %d pods and containers, which is the limit", kMaxListed);
  }
  nri::SynchronizeResponse response;
  response.set_more(part.more());
  if (part.more()) return response.SerializeAsString();

  for (Container& container : containers_) container.pod = pods_[container.sandbox_id];
  pods_.clear();
  WriteUpdates(role_.synchronize(std::exchange(containers_, {})), *response.mutable_update());
  synchronized_ = true;
  deadline_.reset();
  return response.SerializeAsString();
}

absl::StatusOr<std::string> Session::StateChange(const std::string& payload) const {
  ASSIGN_OR_RETURN(auto change, Decode<nri::StateChangeEvent>(payload));
  // Replies to these three carry updates, which a notification has no room for.
  const nri::Event event = change.event();
  if (event == nri::CREATE_CONTAINER || event == nri::UPDATE_CONTAINER ||
      event == nri::STOP_CONTAINER) {
    return std::string();
  }
  nri::EventRequest request;
  request.mutable_pod()->Swap(change.mutable_pod());
  request.mutable_container()->Swap(change.mutable_container());
  return role_.handle(event, request);
}

void AwaitSessions(const std::vector<const Session*>& sessions, int wake_fd,
                   std::optional<Clock::time_point> until) {
  std::vector<pollfd> interests = {{.fd = wake_fd, .events = POLLIN}};
  Clock::time_point first = until.value_or(Clock::time_point::max());
  for (const Session* session : sessions) {
    if (session == nullptr) continue;
    interests.push_back(session->interest());
    first = std::min(first, session->deadline().value_or(first));
  }
  int timeout_ms = -1;
  if (first != Clock::time_point::max()) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(first - Clock::now());
    timeout_ms = static_cast<int>(std::max<int64_t>(left.count(), 0));
  }
  poll(interests.data(), interests.size(), timeout_ms);  // Returning early does no harm.
}

absl::Status ExplainSessionError(const std::filesystem::path& socket, const absl::Status& error) {
  return absl::UnavailableError(absl::StrFormat(
      "no NRI connection at %s: %s; check that the container runtime is running with NRI enabled "
      "(containerd 1.7 needs `disable = false` under [plugins.\"io.containerd.nri.v1.nri\"]) and "
      "that --nri-socket names its socket",
      socket.native(), error.message()));
}

}  // namespace dra_cpu::runtime
