#include "tests/fake_runtime/cri_server.h"

#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <utility>

#include "driver/base/json.h"
#include "driver/base/status.h"
#include "proto/cri.grpc.pb.h"

namespace dra_cpu::testing {
namespace {

namespace cri = ::runtime::v1;

Json OciSpecOf(const nri::Container& container) {
  const nri::LinuxCpu& cpu = container.linux().resources().cpu();
  Json spec;
  for (const std::string& variable : container.env()) spec["process"]["env"].push_back(variable);
  for (const nri::KeyValue& pair : container.annotations()) {
    spec["annotations"][pair.key()] = pair.value();
  }
  for (const nri::Mount& mount : container.mounts()) {
    spec["mounts"].push_back({{"destination", mount.destination()}, {"source", mount.source()}});
  }
  spec["linux"]["cgroupsPath"] = container.linux().cgroups_path();
  spec["linux"]["resources"]["cpu"] = {{"shares", cpu.shares().value()},
                                       {"quota", cpu.quota().value()},
                                       {"period", cpu.period().value()},
                                       {"cpus", cpu.cpus()},
                                       {"mems", cpu.mems()}};
  return spec;
}

}  // namespace

class CriServer::Service : public cri::RuntimeService::Service {
 public:
  Service(const std::filesystem::path& socket, Callbacks callbacks)
      : callbacks_(std::move(callbacks)),
        server_(grpc::ServerBuilder()
                    .AddListeningPort("unix:" + socket.native(), grpc::InsecureServerCredentials())
                    .RegisterService(this)
                    .BuildAndStart()) {}

  void Shutdown() { server_->Shutdown(std::chrono::system_clock::now()); }

  grpc::Status ListContainers(grpc::ServerContext*, const cri::ListContainersRequest*,
                              cri::ListContainersResponse* response) override {
    for (const nri::EventRequest& known : callbacks_.containers()) {
      cri::Container& listed = *response->add_containers();
      listed.set_id(known.container().id());
      listed.set_pod_sandbox_id(known.pod().id());
      listed.set_state(known.container().state() == nri::CONTAINER_RUNNING
                           ? cri::CONTAINER_RUNNING
                           : cri::CONTAINER_CREATED);
      auto& labels = *listed.mutable_labels();
      labels["io.kubernetes.container.name"] = known.container().name();
      labels["io.kubernetes.pod.namespace"] = known.pod().name_space();
      labels["io.kubernetes.pod.name"] = known.pod().name();
      labels["io.kubernetes.pod.uid"] = known.pod().uid();
      for (const nri::KeyValue& pair : known.container().annotations()) {
        (*listed.mutable_annotations())[pair.key()] = pair.value();
      }
    }
    return grpc::Status::OK;
  }

  grpc::Status ContainerStatus(grpc::ServerContext*, const cri::ContainerStatusRequest* request,
                               cri::ContainerStatusResponse* response) override {
    for (const nri::EventRequest& known : callbacks_.containers()) {
      if (known.container().id() != request->container_id()) continue;
      if (!request->verbose()) return grpc::Status::OK;
      (*response->mutable_info())["info"] = Dump({{"runtimeSpec", OciSpecOf(known.container())}});
      return grpc::Status::OK;
    }
    return {grpc::NOT_FOUND, "no such container"};
  }

  grpc::Status UpdateContainerResources(grpc::ServerContext* context,
                                        const cri::UpdateContainerResourcesRequest* request,
                                        cri::UpdateContainerResourcesResponse*) override {
    nri::LinuxCpu changes;
    changes.set_cpus(request->linux().cpuset_cpus());
    changes.set_mems(request->linux().cpuset_mems());
    if (const int64_t quota = request->linux().cpu_quota(); quota != 0) {
      changes.mutable_quota()->set_value(quota);
    }
    const absl::Status status =
        callbacks_.update(request->container_id(), changes, [&] { return context->IsCancelled(); });
    return {static_cast<grpc::StatusCode>(status.code()), Message(status)};
  }

 private:
  const Callbacks callbacks_;
  const std::unique_ptr<grpc::Server> server_;
};

CriServer::CriServer(const std::filesystem::path& socket, Callbacks callbacks)
    : service_(std::make_unique<Service>(socket, std::move(callbacks))) {}

CriServer::~CriServer() { service_->Shutdown(); }

}  // namespace dra_cpu::testing
