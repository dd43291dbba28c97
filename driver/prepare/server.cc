#include "driver/prepare/server.h"

#include <grpcpp/server.h>
#include <spdlog/spdlog.h>

#include <ctime>

#include "driver/base/json.h"
#include "driver/base/names.h"
#include "driver/base/status.h"
#include "driver/ledger/claim_files.h"
#include "driver/model/device_name.h"
#include "driver/runtime/grpc_server.h"
#include "proto/dra.grpc.pb.h"
#include "proto/health_v1.grpc.pb.h"
#include "proto/health_v1alpha1.grpc.pb.h"
#include "proto/registration.grpc.pb.h"

namespace dra_cpu::prepare {

namespace dra = k8s::io::kubelet::pkg::apis::dra::v1;

class RegistrationService : public pluginregistration::Registration::Service {
 public:
  RegistrationService(std::string endpoint, std::function<void(const absl::Status&)> on_outcome)
      : endpoint_(std::move(endpoint)), on_outcome_(std::move(on_outcome)) {}

  grpc::Status GetInfo(grpc::ServerContext*, const pluginregistration::InfoRequest*,
                       pluginregistration::PluginInfo* info) override {
    info->set_type("DRAPlugin");
    info->set_name(kDriverName);
    info->set_endpoint(endpoint_);
    for (const char* service :
         {"v1.DRAPlugin", "v1.DRAResourceHealth", "v1alpha1.DRAResourceHealth"}) {
      info->add_supported_versions(service);
    }
    return grpc::Status::OK;
  }

  grpc::Status NotifyRegistrationStatus(grpc::ServerContext*,
                                        const pluginregistration::RegistrationStatus* outcome,
                                        pluginregistration::RegistrationStatusResponse*) override {
    on_outcome_(outcome->plugin_registered()
                    ? absl::OkStatus()
                    : absl::UnavailableError(absl::StrFormat(
                          "the kubelet refused the driver: %s; it needs Kubernetes 1.34 or newer",
                          outcome->error())));
    return grpc::Status::OK;
  }

 private:
  const std::string endpoint_;
  const std::function<void(const absl::Status&)> on_outcome_;
};

// A failed call would discard every claim's result, so each error goes into its claim's entry.
class DraService : public dra::DRAPlugin::Service {
 public:
  DraService(Handler& handler, const Clock& clock) : handler_(handler), clock_(clock) {}

  grpc::Status NodePrepareResources(grpc::ServerContext* context,
                                    const dra::NodePrepareResourcesRequest* request,
                                    dra::NodePrepareResourcesResponse* response) override {
    const Call call = CallOf(*context);
    for (const dra::Claim& claim : request->claims()) {
      dra::NodePrepareResourceResponse& result = (*response->mutable_claims())[claim.uid()];
      result.Clear();
      const auto prepared = handler_.Prepare(RefOf(claim), call);
      if (prepared.ok()) {
        AddDevices(**prepared, result);
      } else {
        result.set_error(ErrorText(prepared.status()));
      }
    }
    return grpc::Status::OK;
  }

  grpc::Status NodeUnprepareResources(grpc::ServerContext* context,
                                      const dra::NodeUnprepareResourcesRequest* request,
                                      dra::NodeUnprepareResourcesResponse* response) override {
    for (const dra::Claim& claim : request->claims()) {
      (*response->mutable_claims())[claim.uid()].set_error(
          ErrorText(handler_.Unprepare(RefOf(claim), CallOf(*context))));
    }
    return grpc::Status::OK;
  }

 private:
  Call CallOf(const grpc::ServerContext& context) const {
    return {clock_.Now(), [&context] { return context.IsCancelled(); }};
  }

  static model::ObjectRef RefOf(const dra::Claim& claim) {
    return {claim.namespace_(), claim.name(), claim.uid()};
  }

  // A message may quote input that was cut mid-character, and the kubelet drops a whole reply that
  // holds invalid UTF-8.
  static std::string ErrorText(const absl::Status& status) {
    return status.ok() ? "" : TextAt(Json::parse(Dump(Message(status))));
  }

  static void AddDevices(const model::Claim& claim, dra::NodePrepareResourceResponse& result) {
    for (const model::Grant& grant : claim.grants) {
      dra::Device& device = *result.add_devices();
      device.add_request_names(grant.top_level_request());
      device.set_pool_name(grant.pool);
      device.set_device_name(model::DeviceName(grant.holding.group));
      device.add_cdi_device_ids(ledger::CdiDeviceId(claim, grant));
      if (!grant.share_id.empty()) device.set_share_id(grant.share_id);
    }
  }

  Handler& handler_;
  const Clock& clock_;
};

template <typename Version>
class HealthService : public Version::Service {
 public:
  HealthService(std::string pool, const status::Feed& feed, const Clock& clock,
                std::stop_token stop)
      : pool_(std::move(pool)), feed_(feed), clock_(clock), stop_(std::move(stop)) {}

  grpc::Status NodeWatchResources(
      grpc::ServerContext*, const v1::NodeWatchResourcesRequest*,
      grpc::ServerWriter<v1::NodeWatchResourcesResponse>* stream) override {
    const auto send = [&](const publish::DeviceProblems& problems) {
      v1::NodeWatchResourcesResponse response;
      for (const auto& [name, problem] : problems) {
        v1::DeviceHealth& device = *response.add_devices();
        device.mutable_device()->set_pool_name(pool_);
        device.mutable_device()->set_device_name(name);
        device.set_health(problem.empty() ? v1::HEALTHY : v1::UNHEALTHY);
        device.set_last_updated_time(std::time(nullptr));
        device.set_message(problem);
      }
      return stream->Write(response);
    };
    publish::StreamHealth(feed_, clock_, send, stop_);
    return grpc::Status::OK;
  }

 private:
  const std::string pool_;
  const status::Feed& feed_;
  const Clock& clock_;
  const std::stop_token stop_;
};

class Server::Services {
 public:
  explicit Services(Server& owner)
      : registration_(owner.options_.paths.service_socket(),
                      std::bind_front(&Server::SetRegistration, &owner)),
        dra_(owner.handler_, owner.clock_),
        health_(owner.options_.node_name, owner.feed_, owner.clock_, closing_.get_token()),
        old_health_(owner.options_.node_name, owner.feed_, owner.clock_, closing_.get_token()) {}

  ~Services() {
    closing_.request_stop();
    if (server_) server_->Shutdown(std::chrono::system_clock::now() + std::chrono::seconds(1));
  }

  absl::Status Listen(const Paths& paths) {
    // The registration socket comes last, because the kubelet acts as soon as it appears.
    ASSIGN_OR_RETURN(server_,
                     runtime::StartGrpcServer({paths.service_socket(), paths.registration_socket()},
                                              {&registration_, &dra_, &health_, &old_health_}));
    return absl::OkStatus();
  }

 private:
  std::stop_source closing_;
  RegistrationService registration_;
  DraService dra_;
  HealthService<v1::DRAResourceHealth> health_;
  HealthService<v1alpha1::DRAResourceHealth> old_health_;
  std::unique_ptr<grpc::Server> server_;
};

Server::Server(Options options, Handler& handler, const status::Feed& feed, model::Board& board,
               const Clock& clock)
    : options_(std::move(options)), handler_(handler), feed_(feed), board_(board), clock_(clock) {}

Server::~Server() = default;

absl::Status Server::Listen() {
  if (services_ && HasSockets()) return absl::OkStatus();
  if (services_) spdlog::warn("a socket of the kubelet plugin has been removed; making it again");
  services_.reset();
  board_.Set(
      model::Part::kKubelet,
      {absl::UnavailableError(absl::StrFormat(
          "the kubelet has not registered the driver; check that it runs, with its root at %s",
          options_.paths.kubelet_root.native()))});
  auto services = std::make_unique<Services>(*this);
  RETURN_IF_ERROR(services->Listen(options_.paths));
  services_ = std::move(services);
  return absl::OkStatus();
}

bool Server::HasSockets() const {
  std::error_code absent;
  return is_socket(options_.paths.service_socket(), absent) &&
         is_socket(options_.paths.registration_socket(), absent);
}

void Server::SetRegistration(const absl::Status& status) {
  if (status.ok()) {
    spdlog::info("registered with the kubelet");
    options_.on_registered();
  } else {
    spdlog::error("{}", Message(status));
  }
  board_.Set(model::Part::kKubelet, {status});
}

}  // namespace dra_cpu::prepare
