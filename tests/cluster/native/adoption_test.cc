#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_builder.h>

#include <atomic>

#include "absl/strings/str_format.h"
#include "proto/dra.grpc.pb.h"
#include "proto/registration.grpc.pb.h"
#include "tests/cluster/harness/cluster.h"

namespace dra_cpu::e2e {
namespace {

namespace dra = k8s::io::kubelet::pkg::apis::dra::v1;

constexpr char kFormerMetadataDir[] = "/var/lib/kubelet/plugins/dra.cpu/dra-device-metadata";
constexpr char kFormerMetadataInContainer[] =
    "/var/run/kubernetes.io/dra-device-attributes/resourceclaimtemplates/cpus/cpus/"
    "dra.cpu-metadata.json";

// Stands in for dra-driver-cpu before the node's kubelet: it answers each Prepare with that
// driver's two CDI ids, and leaves that driver's files.
class FormerDriver : public pluginregistration::Registration::Service,
                     public dra::DRAPlugin::Service {
 public:
  FormerDriver(const Rig& rig, const CpuSet& cpus) : rig_(rig), cpus_(cpus) {
    server_ = grpc::ServerBuilder()
                  .AddListeningPort("unix:" + socket_, grpc::InsecureServerCredentials())
                  .RegisterService(static_cast<pluginregistration::Registration::Service*>(this))
                  .RegisterService(static_cast<dra::DRAPlugin::Service*>(this))
                  .BuildAndStart();
    rig.Shell(absl::StrFormat("ln -s %s %s", socket_, kLink));
  }
  ~FormerDriver() override {
    rig_.TryShell(absl::StrFormat("rm -f %s", kLink));
    server_->Shutdown(std::chrono::system_clock::now());
  }

  bool registered() const { return registered_; }

  grpc::Status GetInfo(grpc::ServerContext*, const pluginregistration::InfoRequest*,
                       pluginregistration::PluginInfo* info) override {
    info->set_type("DRAPlugin");
    info->set_name("dra.cpu");
    info->set_endpoint(socket_);
    info->add_supported_versions("v1.DRAPlugin");
    return grpc::Status::OK;
  }

  grpc::Status NotifyRegistrationStatus(grpc::ServerContext*,
                                        const pluginregistration::RegistrationStatus* outcome,
                                        pluginregistration::RegistrationStatusResponse*) override {
    registered_ = outcome->plugin_registered();
    return grpc::Status::OK;
  }

  grpc::Status NodePrepareResources(grpc::ServerContext*,
                                    const dra::NodePrepareResourcesRequest* request,
                                    dra::NodePrepareResourcesResponse* response) override {
    for (const dra::Claim& claim : request->claims()) {
      dra::NodePrepareResourceResponse& result = (*response->mutable_claims())[claim.uid()];
      if (const Output written = WriteFiles(claim); !written.ok()) result.set_error(written.err);
      dra::Device& device = *result.add_devices();
      device.add_request_names("cpus");
      device.set_pool_name(kNodeName);
      device.set_device_name("cpudevnuma000");
      device.add_cdi_device_ids("dra.k8s.io/cpu=claim-" + claim.uid());
      device.add_cdi_device_ids("dra.cpu/metadata=" + claim.uid() + "_cpus");
    }
    return grpc::Status::OK;
  }

 private:
  static constexpr char kLink[] = "/var/lib/kubelet/plugins_registry/former-reg.sock";

  Output WriteFiles(const dra::Claim& claim) const {
    return rig_.TryShell(absl::StrFormat(
        R"(mkdir -p %3$s/%4$s_%5$s/cpus && printf former >%3$s/%4$s_%5$s/cpus/metadata.json &&
           echo '{"cdiVersion": "0.8.0", "kind": "dra.k8s.io/cpu", "devices": [
             {"name": "claim-%1$s", "containerEdits": {"env": ["DRA_CPUSET_%1$s=%2$s"]}}]}' \
           >/run/cdi/dra.k8s.io-cpu_claim-%1$s.json &&
           echo '{"cdiVersion": "0.8.0", "kind": "dra.cpu/metadata", "devices": [
             {"name": "%1$s_cpus", "containerEdits": {"mounts": [{"options": ["ro", "bind"],
               "hostPath": "%3$s/%4$s_%5$s/cpus/metadata.json", "containerPath": "%6$s"}]}}]}' \
           >/run/cdi/dra.cpu_metadata_%1$s_cpus.json)",
        claim.uid(), cpus_.ToString(), kFormerMetadataDir, claim.namespace_(), claim.name(),
        kFormerMetadataInContainer));
  }

  Rig rig_;
  CpuSet cpus_;
  testing::TempDir folder_;
  std::string socket_ = folder_ / "former.sock";
  std::atomic<bool> registered_ = false;
  std::unique_ptr<grpc::Server> server_;
};

TEST_CASE("A pod that dra-driver-cpu pinned stays pinned, also when its container restarts") {
  Cluster cluster;
  const CpuSet all = cluster.Online();
  const CpuSet held = {all.back()};
  // The slices outlast the daemon, since the stand-in registers before the kubelet removes them.
  cluster.driver().UpgradeWithoutWaiting({"nodeSelector.elsewhere=yes"});
  Await("the daemon to go", [&] { return cluster.driver().GetPod().is_null(); });
  {
    const FormerDriver former(cluster.rig(), held);
    Await("the stand-in to register", [&] { return former.registered(); });
    cluster.Start({Pod{.name = "plain"}, PodWith("older", {.device_class = "dra.cpu"})});
    cluster.Inspect("older", "echo " + held.ToString() + " >$cpuset/cpuset.cpus");
  }
  const std::string uid = TextAt(cluster.ClaimOf("older"), "metadata", "uid");

  cluster.driver().UpgradeWithoutWaiting({});
  cluster.driver().AwaitReady();
  const auto claim = cluster.Ledger().at(uid);
  CHECK(claim->cpus() == held);
  CHECK_FALSE(claim->grants.at(0).holding.movable);
  CHECK(cluster.SettledCpus("plain", all - held) == all - held);
  CHECK(cluster.CpusOf("older") == held);

  cluster.RestartContainer("older");
  CHECK(cluster.CpusOf("older") == held);
  CHECK(cluster.EnvOf("older").at("DRA_CPUSET_" + uid) == held.ToString());
  const auto metadata = [&] {
    return cluster.Kubectl({"exec", "older", "--", "cat", kFormerMetadataInContainer});
  };
  CHECK(metadata() == "former");
  cluster.CheckRules();

  INFO("its files are lost, and the kubelet still asks for both CDI ids");
  cluster.rig().Shell(absl::StrFormat("rm -r /run/cdi/* %s/*", kFormerMetadataDir));
  cluster.driver().Restart();
  cluster.RestartContainer("older");
  CHECK(cluster.CpusOf("older") == held);
  CHECK(TextAt(JsonOf(metadata()), "metadata", "uid") == uid);

  cluster.Delete({"older"});
  CHECK(cluster.SettledCpus("plain", all) == all);
  CHECK(cluster.rig()
            .Shell(absl::StrFormat("find /run/cdi %s -mindepth 1", kFormerMetadataDir))
            .empty());
}

}  // namespace
}  // namespace dra_cpu::e2e
