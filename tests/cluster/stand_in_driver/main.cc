// The node's half of a second DRA driver, such as a GPU's or a NIC's. The kubelet starts a pod only
// once every driver of its claims has prepared them; this one registers, and agrees to everything.
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <iostream>
#include <string>
#include <utility>

#include "proto/dra.grpc.pb.h"
#include "proto/registration.grpc.pb.h"

namespace {

namespace dra = k8s::io::kubelet::pkg::apis::dra::v1;

class Registration : public pluginregistration::Registration::Service {
 public:
  explicit Registration(std::string name) : name_(std::move(name)) {}

  // Without an endpoint, the kubelet calls the socket on which it found the plugin.
  grpc::Status GetInfo(grpc::ServerContext*, const pluginregistration::InfoRequest*,
                       pluginregistration::PluginInfo* info) override {
    info->set_type("DRAPlugin");
    info->set_name(name_);
    info->add_supported_versions("v1.DRAPlugin");
    return grpc::Status::OK;
  }

  grpc::Status NotifyRegistrationStatus(grpc::ServerContext*,
                                        const pluginregistration::RegistrationStatus* outcome,
                                        pluginregistration::RegistrationStatusResponse*) override {
    std::cerr << (outcome->plugin_registered() ? "registered" : outcome->error()) << '\n';
    return grpc::Status::OK;
  }

 private:
  const std::string name_;
};

// An empty result is a success, with nothing to inject.
class Plugin : public dra::DRAPlugin::Service {
 public:
  grpc::Status NodePrepareResources(grpc::ServerContext*,
                                    const dra::NodePrepareResourcesRequest* request,
                                    dra::NodePrepareResourcesResponse* response) override {
    for (const dra::Claim& claim : request->claims()) (*response->mutable_claims())[claim.uid()];
    return grpc::Status::OK;
  }

  grpc::Status NodeUnprepareResources(grpc::ServerContext*,
                                      const dra::NodeUnprepareResourcesRequest* request,
                                      dra::NodeUnprepareResourcesResponse* response) override {
    for (const dra::Claim& claim : request->claims()) (*response->mutable_claims())[claim.uid()];
    return grpc::Status::OK;
  }
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: stand_in_driver DRIVER_NAME SOCKET\n";
    return 2;
  }
  Registration registration(argv[1]);
  Plugin plugin;
  const auto server =
      grpc::ServerBuilder()
          .AddListeningPort(std::string("unix:") + argv[2], grpc::InsecureServerCredentials())
          .RegisterService(&registration)
          .RegisterService(&plugin)
          .BuildAndStart();
  if (!server) {
    std::cerr << "cannot listen on " << argv[2] << '\n';
    return 1;
  }
  server->Wait();
}
