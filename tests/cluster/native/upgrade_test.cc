#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "tests/cluster/harness/cluster.h"
#include "tests/cluster/harness/fetched.h"

namespace dra_cpu::e2e {
namespace {

using Catch::Contains;

std::string DaemonUid(Cluster& cluster) {
  return TextAt(cluster.driver().GetPod(), "metadata", "uid");
}

// A holder and a plain pod that run through whatever the test does.
class RunningPods {
 public:
  explicit RunningPods(Cluster& cluster) : cluster_(cluster) {
    // Each logs a line whenever its cpuset is not what it was.
    const Words watch = {"sh", "-c", R"(trap exit TERM; while sleep 0.05; do
        now=$(grep Cpus_allowed_list /proc/1/status); [ "$now" = "$last" ] || echo "$now"; last=$now; done)"};
    Pod pinned = PodWith("pinned", {});
    pinned.containers[0].command = watch;
    pinned.containers[0].cpu_limit = "1";
    cluster.Start(pinned);
    cluster.Start(Pod{.name = "plain", .containers = {{.command = watch}}});
    held_ = cluster.CpusOf("pinned");
    ledger_ = *cluster.Ledger().begin()->second;
  }

  void CheckAndRestart(const std::string& moment) const {
    INFO(moment);
    const CpuSet pool = cluster_.Online() - held_;
    CHECK(*cluster_.Ledger().at(ledger_.ref.uid) == ledger_);
    CHECK(cluster_.Kubectl({"logs", "pinned"}) == "Cpus_allowed_list:\t" + held_.ToString() + "\n");
    CHECK(cluster_.Kubectl({"logs", "plain"}) == "Cpus_allowed_list:\t" + pool.ToString() + "\n");
    CHECK(cluster_.QuotaOf("pinned") == "max");
    CHECK(cluster_.QuotaOf("pinned", "..") == "max");

    // The daemon of the moment must find the folder that the one before has mounted.
    const auto live_file = [&] {
      return cluster_.Inspect("pinned", "cat /proc/$pid/root/run/dra-cpu/cpuset || :");
    };
    cluster_.rig().Shell(absl::StrCat("rm ", kPluginDir, "/containers/*/cpuset"));
    cluster_.driver().Kill();
    CHECK(Settled(held_.ToString() + "\n", live_file) == held_.ToString() + "\n");

    for (const char* pod : {"pinned", "plain"}) cluster_.RestartContainer(pod);
    CHECK(cluster_.CpusOf("pinned") == held_);
    CHECK(cluster_.CpusOf("plain") == pool);
  }

 private:
  Cluster& cluster_;
  CpuSet held_;
  model::Claim ledger_;
};

TEST_CASE("The last release is upgraded and rolled back under running pods", "[long]") {
  const std::string release = Fetched("release-0.2.0");
  Cluster cluster;
  const Rig& rig = cluster.rig();
  Driver& driver = cluster.driver();
  const auto helm = [&](const Words& arguments) {
    rig.Helm(arguments + Words{"--namespace=kube-system"});
  };
  cluster.Defer([&] {
    rig.Kubectl({"delete", "clusterrole,clusterrolebinding", "dra-cpu", "--ignore-not-found"});
    rig.InstallDriver();
  });
  rig.ImportImage(release + "/image.tar");
  helm({"upgrade", "dra-cpu", release + "/chart", "--reset-values"});
  driver.AwaitRollout();
  const std::string revision = Dump(
      At(JsonOf(rig.Helm({"status", "dra-cpu", "--namespace=kube-system", "-o=json"})), "version"));
  REQUIRE(driver.Command({"--version"}).Checked() == "dra-cpu 0.2.0\n");
  const RunningPods pods(cluster);

  helm({"upgrade", "dra-cpu", SourcePath("manifests/chart"), "--reuse-values"});
  driver.AwaitRollout();
  REQUIRE(driver.Command({"--version"}).Checked() != "dra-cpu 0.2.0\n");
  pods.CheckAndRestart("after the upgrade");
  cluster.Delete({"plain", "pinned"});
  const RunningPods newer_pods(cluster);

  helm({"rollback", "dra-cpu", revision});
  driver.AwaitRollout();
  REQUIRE(driver.Command({"--version"}).Checked() == "dra-cpu 0.2.0\n");
  newer_pods.CheckAndRestart("after the rollback");
  cluster.Delete({"plain", "pinned"});

  INFO("with the last release's role");
  rig.Kubectl(
      {"annotate", "clusterrole,clusterrolebinding", "dra-cpu", "helm.sh/resource-policy=keep"});
  driver.Upgrade({"rbac.create=false"});
  cluster.Start(PodWith("old-role", {}));
  CHECK(cluster.CpusOf("old-role").size() == 1);
  Await("its status",
        [&] { return At(cluster.ClaimOf("old-role"), "status").contains("devices"); });
  CHECK_THAT(driver.Command({"doctor", "-o", "json"}).Checked(),
             Contains("list and watch on events"));
}

TEST_CASE("A pod with the last release's kind of automatic claim keeps its CPUs", "[long]") {
  const std::string release = Fetched("release-0.2.0");
  Cluster cluster;
  const Rig& rig = cluster.rig();
  const Words values = {"autoClaims.enabled=true",
                        "autoClaims.namespaces={" + cluster.name() + "}"};
  cluster.Defer([&] { rig.InstallDriver(); });
  rig.ImportImage(release + "/image.tar");
  rig.Helm({"upgrade", "dra-cpu", release + "/chart", "--namespace=kube-system", "--reset-values",
            "--set=" + values[0], "--set=" + values[1]});
  cluster.driver().AwaitRollout();
  const Json pod = ToJson(std::vector{GuaranteedPod("old")});
  Await("the release's policy", [&] {
    return absl::StrContains(
        cluster.TryKubectl({"create", "--dry-run=server", "-o=json", "--filename=-"}, Dump(pod))
            .out,
        "dra-cpu-auto");
  });
  cluster.Start(GuaranteedPod("old"));
  const model::Claim claim = *cluster.Ledger().begin()->second;

  cluster.driver().Upgrade(values);
  CHECK(cluster.CpusOf("old") == claim.cpus());
  cluster.RestartContainer("old");
  CHECK(cluster.CpusOf("old") == claim.cpus());
  REQUIRE(cluster.Ledger().size() == 1);
  CHECK(*cluster.Ledger().begin()->second == claim);
  CHECK_THAT(cluster.EventsOf("old"), !Contains("Warning CPU"));

  cluster.Delete({"old"});
  cluster.Start(GuaranteedPod("new"));
  CHECK(cluster.CpusOf("new") == claim.cpus());
  CHECK(At(cluster.Get({"pod", "new"}), "spec", "resourceClaims").is_null());
  cluster.Delete({"new"});
}

TEST_CASE("An upgrade that cannot start leaves the old daemon at work") {
  Cluster cluster;
  Driver& driver = cluster.driver();
  const std::string old = DaemonUid(cluster);
  const auto fails_with = [&](const std::string& value, const std::string& symptom) {
    driver.UpgradeWithoutWaiting({value});
    Await(symptom, [&] {
      return Dump(cluster.rig().Get({"pods", "--namespace=kube-system"})).find(symptom) !=
             std::string::npos;
    });
  };
  fails_with("image.tag=missing,image.pullPolicy=Never", "ErrImageNeverPull");
  fails_with("driverConfig.reservedCPUs=9999", "names CPUs 9999");
  REQUIRE(DaemonUid(cluster) == old);

  cluster.Start(PodWith("pinned", {}));
  CHECK(cluster.CpusOf("pinned").size() == 1);
  CHECK(DaemonUid(cluster) == old);
}

TEST_CASE("On the host's network, the daemon is upgraded too") {
  Cluster cluster;
  cluster.driver().Upgrade({"hostNetwork=true"});
  const std::string first = DaemonUid(cluster);
  cluster.Start(PodWith("pinned", {}));
  cluster.driver().Upgrade({"hostNetwork=true", "verbose=true"});
  CHECK(DaemonUid(cluster) != first);
  CHECK(cluster.CpusOf("pinned").size() == 1);
}

}  // namespace
}  // namespace dra_cpu::e2e
