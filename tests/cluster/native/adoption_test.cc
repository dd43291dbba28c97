#include "absl/strings/str_format.h"
#include "driver/kubelet/server.h"
#include "tests/cluster/harness/cluster.h"

namespace dra_cpu::cluster {
namespace {

// Stands in for dra-driver-cpu before the node's kubelet: it answers each Prepare with that
// driver's CDI id, and leaves that driver's CDI spec.
class FormerDriver : public kubelet::Handler {
 public:
  FormerDriver(const Rig& rig, const CpuSet& cpus) : rig_(rig), cpus_(cpus) {
    const Paths paths{.kubelet_root = root_.path()};
    server_ = OrThrow(kubelet::Server::Start(paths, kNodeName, *this, health_));
    rig.Shell(absl::StrFormat("ln -s %s %s", paths.registration_socket().native(), kSocket));
  }
  ~FormerDriver() override { rig_.TryShell(absl::StrFormat("rm -f %s", kSocket)); }

  bool registered() const { return server_->registration().ok(); }

  absl::StatusOr<std::shared_ptr<const state::Claim>> Prepare(
      const state::ObjectRef& claim, std::chrono::steady_clock::time_point) override {
    const Output written = rig_.TryShell(absl::StrFormat(
        R"(echo '{"cdiVersion": "0.8.0", "kind": "dra.k8s.io/cpu", "devices": [
             {"name": "claim-%1$s", "containerEdits": {"env": ["DRA_CPUSET_%1$s=%2$s"]}}]}' \
           >/run/cdi/dra.k8s.io-cpu_claim-%1$s.json)",
        claim.uid, cpus_.ToString()));
    if (!written.ok()) return absl::InternalError(written.err);
    state::Claim prepared{.ref = claim, .adopted = true};
    prepared.grants.push_back({.request = "cpus", .pool = kNodeName});
    return std::make_shared<const state::Claim>(prepared);
  }

  absl::Status Unprepare(const state::ObjectRef&) override { return absl::OkStatus(); }

 private:
  static constexpr char kSocket[] = "/var/lib/kubelet/plugins_registry/former-reg.sock";

  Rig rig_;
  CpuSet cpus_;
  testing::TempDir root_;
  kubelet::HealthFeed health_;
  std::unique_ptr<kubelet::Server> server_;
};

TEST_CASE("A pod that dra-driver-cpu pinned stays pinned, also when its container restarts") {
  Cluster cluster;
  const CpuSet all = cluster.Online();
  const CpuSet held = {all.back()};
  // The slices outlast the daemon, since the stand-in registers before the kubelet removes them.
  cluster.driver().Upgrade({"nodeSelector.elsewhere=yes"});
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
  cluster.CheckRules();

  cluster.Delete({"older"});
  CHECK(cluster.SettledCpus("plain", all) == all);
  CHECK(cluster.rig().Shell("ls /run/cdi").empty());
}

}  // namespace
}  // namespace dra_cpu::cluster
