#include "driver/runtime/cri/client.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "absl/strings/numbers.h"
#include "driver/base/json.h"
#include "driver/base/status.h"
#include "proto/cri.grpc.pb.h"

namespace dra_cpu::cri {
namespace {

namespace v1 = ::runtime::v1;
using Stub = v1::RuntimeService::Stub;

// A call waits behind any plugin's registration and, on CRI-O, for a container that is stopping.
constexpr std::chrono::seconds kDeadline(10);
constexpr int kMaxReplyBytes = 64 << 20;

std::string ValueOf(const google::protobuf::Map<std::string, std::string>& map, const char* key) {
  const auto found = map.find(key);
  return found == map.end() ? "" : found->second;
}

plan::Container ReadListed(const v1::Container& listed) {
  const auto label = [&](const char* key) { return ValueOf(listed.labels(), key); };
  int32_t grace = 0;
  if (!absl::SimpleAtoi(ValueOf(listed.annotations(), "io.kubernetes.pod.terminationGracePeriod"),
                        &grace)) {
    grace = 0;
  }
  return {.id = listed.id(),
          .sandbox_id = listed.pod_sandbox_id(),
          .name = label("io.kubernetes.container.name"),
          .pod = {.name_space = label("io.kubernetes.pod.namespace"),
                  .name = label("io.kubernetes.pod.name"),
                  .uid = label("io.kubernetes.pod.uid")},
          .phase = listed.state() == v1::CONTAINER_RUNNING ? plan::Phase::kRunning
                                                           : plan::Phase::kCreated,
          .listing = {.created = model::WallTime(std::chrono::nanoseconds(listed.created_at())),
                      .restarted = listed.metadata().attempt() > 0,
                      .grace = std::chrono::seconds(grace)}};
}

void ReadOciSpec(const Json& spec, plan::Container& container) {
  for (const Json& variable : At(spec, "process", "env")) container.ReadVariable(TextAt(variable));
  for (const Json& mount : At(spec, "mounts")) {
    container.ReadMount(TextAt(mount, "destination"), TextAt(mount, "source"));
  }
  container.cgroups_path = TextAt(spec, "linux", "cgroupsPath");
  const Json& cpu = At(spec, "linux", "resources", "cpu");
  const auto number = [&](const char* key) { return IntegerAt(cpu, key).value_or(0); };
  container.shares_millis = plan::MillisOfShares(number("shares"));
  container.limit_millis = plan::MillisOfQuota(number("quota"), number("period"));
  container.stored = {.cpus = CpuSet::Parse(TextAt(cpu, "cpus")).value_or(CpuSet()),
                      .mems = CpuSet::Parse(TextAt(cpu, "mems")).value_or(CpuSet()),
                      .unlimited = number("quota") <= 0};
  container.quota_period_micros = number("period");
  for (const auto& [key, value] : At(spec, "annotations").items()) {
    container.ReadAnnotation(key, TextAt(value));
  }
}

absl::Status Misconfigured(std::string_view who, const std::filesystem::path& socket) {
  return absl::UnavailableError(absl::StrFormat(
      "%s answers CRI at %s; set the chart's criSocket, or --cri-socket, to the kubelet's "
      "containerRuntimeEndpoint, usually /run/containerd/containerd.sock, /run/crio/crio.sock or "
      "/run/k3s/containerd/containerd.sock",
      who, socket.native()));
}

}  // namespace

Client::Client(std::filesystem::path socket, std::string own_pod_uid)
    : socket_(std::move(socket)),
      own_pod_uid_(std::move(own_pod_uid)),
      credentials_(grpc::InsecureChannelCredentials()) {}

// Each call has a connection of its own. A lasting one would sit out gRPC's back-off after the
// runtime restarts, which is just when it is needed.
template <typename Method, typename Request, typename Response>
absl::Status Client::Call(Method method, const Request& request, Response& response,
                          const std::stop_token& stop) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxReplyBytes);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  Stub stub(grpc::CreateCustomChannel("unix:" + socket_.native(), credentials_, arguments));
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + kDeadline);
  const std::stop_callback cancel(stop, [&] { context.TryCancel(); });
  const grpc::Status outcome = (stub.*method)(&context, request, &response);

  return {static_cast<absl::StatusCode>(outcome.error_code()), outcome.error_message()};
}

absl::StatusOr<std::vector<plan::Container>> Client::List(const std::stop_token& stop) {
  v1::ListContainersResponse response;
  const absl::Status status =
      Call(&Stub::ListContainers, v1::ListContainersRequest(), response, stop);
  std::ranges::sort(*response.mutable_containers(), std::greater(), &v1::Container::created_at);
  std::vector<plan::Container> containers;
  for (const v1::Container& listed : response.containers()) {
    if (listed.state() == v1::CONTAINER_CREATED || listed.state() == v1::CONTAINER_RUNNING) {
      containers.push_back(ReadListed(listed));
    }
  }
  const auto is_own = [&](const plan::Container& one) { return one.pod.uid == own_pod_uid_; };
  absl::Status reachable;
  if (absl::IsUnavailable(status) || absl::IsUnimplemented(status)) {
    reachable = Misconfigured("no runtime", socket_);
  } else if (status.ok() && !own_pod_uid_.empty() && std::ranges::none_of(containers, is_own)) {
    reachable = Misconfigured("a runtime other than the kubelet's", socket_);
  }
  reachable_.Update([&](absl::Status& last) { last = reachable; });
  RETURN_IF_ERROR(reachable);
  RETURN_IF_ERROR(status);
  return containers;
}

absl::StatusOr<plan::Container> Client::Inspect(plan::Container listed,
                                                const std::stop_token& stop) {
  v1::ContainerStatusRequest request;
  request.set_container_id(listed.id);
  request.set_verbose(true);
  v1::ContainerStatusResponse response;
  RETURN_IF_ERROR(Call(&Stub::ContainerStatus, request, response, stop));
  const absl::StatusOr<Json> info = ParseJson(ValueOf(response.info(), "info"));
  if (!info.ok() || !At(*info, "runtimeSpec").is_object()) {
    return absl::InternalError("the runtime shows no OCI spec for container " + listed.ToString());
  }
  ReadOciSpec(At(*info, "runtimeSpec"), listed);
  listed.ReadRuntime(TextAt(*info, "runtimeType"));
  return listed;
}

absl::StatusOr<std::vector<plan::Container>> Client::InspectAll() {
  ASSIGN_OR_RETURN(std::vector<plan::Container> listed, List({}));
  std::vector<plan::Container> containers;
  for (plan::Container& container : listed) {
    absl::StatusOr<plan::Container> inspected = Inspect(std::move(container), {});
    if (absl::IsNotFound(inspected.status())) continue;
    ASSIGN_OR_RETURN(containers.emplace_back(), std::move(inspected));
  }
  return containers;
}

absl::Status Client::Update(const plan::Update& update, const std::stop_token& stop) {
  v1::UpdateContainerResourcesRequest request;
  request.set_container_id(update.container_id);
  v1::LinuxContainerResources& resources = *request.mutable_linux();
  resources.set_cpuset_cpus(update.resources.cpus.ToString());
  resources.set_cpuset_mems(update.resources.mems.ToString());
  resources.set_cpu_quota(update.resources.unlimited ? -1 : update.resources.quota_micros);
  v1::UpdateContainerResourcesResponse response;
  return Call(&Stub::UpdateContainerResources, request, response, stop);
}

}  // namespace dra_cpu::cri
