#include "tests/test_node/fake_kubelet.h"

#include <grpcpp/client_context.h>
#include <grpcpp/create_channel.h>

#include <stdexcept>

#include "proto/dra.grpc.pb.h"
#include "proto/health_v1alpha1.grpc.pb.h"
#include "proto/registration.grpc.pb.h"

namespace dra_cpu::testing {
namespace {

namespace dra = ::k8s::io::kubelet::pkg::apis::dra::v1;

std::shared_ptr<grpc::Channel> Dial(const std::string& socket) {
  grpc::ChannelArguments arguments;
  // A connection to an earlier daemon on the same path must not be reused.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  return grpc::CreateCustomChannel("unix:" + socket, grpc::InsecureChannelCredentials(), arguments);
}

template <typename Stub, typename Request, typename Response>
Response Invoke(Stub& stub,
                grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Response*),
                const Request& request) {
  grpc::ClientContext context;
  Response response;
  const grpc::Status status = (stub.*method)(&context, request, &response);
  if (!status.ok()) throw std::runtime_error("gRPC failed: " + status.error_message());
  return response;
}

void Fill(const model::ObjectRef& ref, dra::Claim& claim) {
  claim.set_namespace_(ref.name_space);
  claim.set_name(ref.name);
  claim.set_uid(ref.uid);
}

}  // namespace

using RegistrationStub = pluginregistration::Registration::Stub;

struct FakeKubelet::Stubs {
  RegistrationStub registration;
  dra::DRAPlugin::Stub plugin;
  v1alpha1::DRAResourceHealth::Stub health;
};

FakeKubelet::FakeKubelet(const Paths& paths) {
  RegistrationStub registration(Dial(paths.registration_socket()));
  const auto info = Invoke(registration, &RegistrationStub::GetInfo, {});
  if (info.type() != "DRAPlugin" || info.name() != "dra.cpu" ||
      info.supported_versions(0) != "v1.DRAPlugin") {
    throw std::runtime_error("the kubelet would refuse plugin " + info.name());
  }
  const std::shared_ptr<grpc::Channel> service = Dial(info.endpoint());
  stubs_ = std::make_unique<Stubs>(Stubs{registration, {service}, {service}});
}

FakeKubelet::~FakeKubelet() = default;

void FakeKubelet::NotifyRegistration(const std::string& error) {
  pluginregistration::RegistrationStatus outcome;
  outcome.set_plugin_registered(error.empty());
  outcome.set_error(error);
  Invoke(stubs_->registration, &RegistrationStub::NotifyRegistrationStatus, outcome);
}

std::map<std::string, PrepareResult> FakeKubelet::Prepare(
    const std::vector<model::ObjectRef>& claims) {
  dra::NodePrepareResourcesRequest request;
  for (const model::ObjectRef& claim : claims) Fill(claim, *request.add_claims());
  const auto response =
      Invoke(stubs_->plugin, &dra::DRAPlugin::Stub::NodePrepareResources, request);
  std::map<std::string, PrepareResult> results;
  for (const auto& [uid, result] : response.claims()) {
    std::vector<PreparedDevice> devices;
    for (const dra::Device& device : result.devices()) {
      devices.push_back({device.request_names(0), device.device_name(), device.cdi_device_ids(0),
                         device.share_id()});
    }
    results[uid] =
        result.error().empty() ? PrepareResult(devices) : absl::UnknownError(result.error());
  }
  return results;
}

absl::Status FakeKubelet::Unprepare(const model::ObjectRef& claim) {
  dra::NodeUnprepareResourcesRequest request;
  Fill(claim, *request.add_claims());
  const std::string error =
      Invoke(stubs_->plugin, &dra::DRAPlugin::Stub::NodeUnprepareResources, request)
          .claims()
          .at(claim.uid)
          .error();
  return error.empty() ? absl::OkStatus() : absl::UnknownError(error);
}

std::map<std::string, std::string> FakeKubelet::Health() {
  grpc::ClientContext context;
  v1::NodeWatchResourcesResponse response;
  const auto stream = stubs_->health.NodeWatchResources(&context, {});
  if (!stream->Read(&response)) throw std::runtime_error("the health stream sent nothing");
  context.TryCancel();
  std::map<std::string, std::string> health;
  for (const v1::DeviceHealth& device : response.devices()) {
    health[device.device().device_name()] =
        device.health() == v1::HEALTHY ? "healthy" : device.message();
  }
  return health;
}

}  // namespace dra_cpu::testing
