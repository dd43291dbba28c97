// A device plugin, such as a GPU's, with one device on each NUMA node that it is given.
#include <grpcpp/grpcpp.h>

#include <chrono>
#include <filesystem>
#include <iostream>
#include <span>
#include <string>
#include <thread>

#include "proto/device_plugin.grpc.pb.h"

namespace {

constexpr char kFolder[] = "/var/lib/kubelet/device-plugins/";
constexpr char kEndpoint[] = "stand-in.sock";

class Plugin : public v1beta1::DevicePlugin::Service {
 public:
  explicit Plugin(std::span<char*> numa_nodes) {
    for (const char* node : numa_nodes) {
      v1beta1::Device& device = *devices_.add_devices();
      device.set_id("device-" + std::to_string(devices_.devices_size()));
      device.set_health("Healthy");
      device.mutable_topology()->add_nodes()->set_id(std::stoi(node));
    }
  }

  grpc::Status GetDevicePluginOptions(grpc::ServerContext*, const v1beta1::Nothing*,
                                      v1beta1::Nothing*) override {
    return grpc::Status::OK;
  }

  grpc::Status ListAndWatch(grpc::ServerContext* context, const v1beta1::Nothing*,
                            grpc::ServerWriter<v1beta1::Devices>* stream) override {
    stream->Write(devices_);
    while (!context->IsCancelled()) std::this_thread::sleep_for(std::chrono::seconds(1));
    return grpc::Status::OK;
  }

  grpc::Status Allocate(grpc::ServerContext*, const v1beta1::Containers* request,
                        v1beta1::Containers* response) override {
    for (int i = 0; i < request->containers_size(); ++i) response->add_containers();
    return grpc::Status::OK;
  }

 private:
  v1beta1::Devices devices_;
};

grpc::Status Register(const std::string& resource) {
  v1beta1::Plugin own;
  own.set_version("v1beta1");
  own.set_endpoint(kEndpoint);
  own.set_resource_name(resource);
  grpc::ClientContext context;
  v1beta1::Nothing reply;
  const auto channel = grpc::CreateChannel("unix:" + std::string(kFolder) + "kubelet.sock",
                                           grpc::InsecureChannelCredentials());
  return v1beta1::Registration::NewStub(channel)->Register(&context, own, &reply);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) {
    std::cerr << "usage: stand_in_device_plugin RESOURCE NUMA_NODE...\n";
    return 2;
  }
  const std::string socket = std::string(kFolder) + kEndpoint;
  // A kubelet that starts removes the sockets in its folder.
  for (;; std::this_thread::sleep_for(std::chrono::seconds(1))) {
    Plugin plugin(std::span(argv, argc).subspan(2));
    const auto server = grpc::ServerBuilder()
                            .AddListeningPort("unix:" + socket, grpc::InsecureServerCredentials())
                            .RegisterService(&plugin)
                            .BuildAndStart();
    if (!server) continue;
    const bool registered = Register(argv[1]).ok();
    while (registered && std::filesystem::exists(socket)) {
      std::this_thread::sleep_for(std::chrono::seconds(1));
    }
    server->Shutdown(std::chrono::system_clock::now());
  }
}
