#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "tests/cluster/harness/cluster.h"

namespace dra_cpu::e2e {
namespace {

using Catch::Contains;

// Leaves the pod "slow" in a grace period that outlasts every wait of a test, until EndLongStop().
// So any pod that starts meanwhile proves that the node has not stalled.
void BeginLongStop(Cluster& cluster) {
  const Words stubborn = {"sh", "-c",
                          "trap 'touch /tmp/told' TERM; until [ -e /tmp/go ]; do sleep 0.2; done"};
  cluster.Start(Pod{.name = "slow",
                    .containers = {{.command = stubborn}},
                    .patch = R"({"terminationGracePeriodSeconds": 900})"});
  const std::string root = cluster.Inspect("slow", "printf /proc/$pid/root");
  cluster.Defer([&cluster, root] { cluster.rig().TryShell("touch " + root + "/tmp/go"); });
  cluster.Kubectl({"delete", "pod/slow", "--wait=false"});
  Await("the stop", [&] { return cluster.rig().TryShell("test -e " + root + "/tmp/told").ok(); });
}

void EndLongStop(const Cluster& cluster) {
  cluster.Inspect("slow", "touch /proc/$pid/root/tmp/go");
  cluster.Kubectl({"wait", "--for=delete", "pod/slow"});
}

TEST_CASE("Pods start during a graceful stop, whatever a claim does meanwhile") {
  Cluster cluster;
  const CpuSet all = cluster.Online();
  cluster.Start(Pod{.name = "bystander"});
  BeginLongStop(cluster);
  cluster.Start(Pod{.name = "control"});

  INFO("a claim's pod waits for its image, so no event follows its Prepare");
  Pod pulling = PodWith("pulling", {});
  pulling.containers[0].image = "localhost/not-here-yet:test";
  cluster.Create(pulling);
  cluster.AwaitEvent("pulling", "ErrImageNeverPull");
  const CpuSet pool = all - state::HeldCpus(cluster.Ledger());
  CHECK(cluster.CpusOf("slow") == pool);
  CHECK(Settled(pool, [&] { return cluster.StoredCpusOf("bystander"); }) == pool);
  cluster.Start(Pod{.name = "after-pull"});
  cluster.Delete({"pulling"});

  INFO("a claim's pod starts");
  cluster.Start(PodWith("pinned", {}));
  cluster.Start(Pod{.name = "after-claim"});
  CHECK(cluster.CpusOf("slow") == all - cluster.CpusOf("pinned"));
  EndLongStop(cluster);
}

TEST_CASE("Pods start, and are pinned, when the daemon is replaced during a graceful stop") {
  Cluster cluster;
  Driver& driver = cluster.driver();
  const CpuSet all = cluster.Online();
  cluster.Start(PodWith("pinned", {}));
  const CpuSet held = cluster.CpusOf("pinned");
  BeginLongStop(cluster);

  driver.DeletePod();
  const std::string waiting = absl::StrCat("waits for pod ", cluster.name(), "/slow");
  Await("the new daemon",
        [&] { return absl::StrContains(driver.Command({"doctor"}).out, "slow"); });
  CHECK_THAT(driver.Command({"doctor", "-o", "json"}).out, Contains(waiting));
  cluster.Start(Pod{.name = "plain"});
  CHECK(cluster.SettledCpus("plain", all - held) == all - held);
  cluster.RestartContainer("pinned");
  CHECK(cluster.SettledCpus("pinned", held) == held);

  INFO("only a new claim waits");
  cluster.Delete({"pinned"});
  cluster.Create(PodWith("new", {}));
  CHECK_THAT(cluster.AwaitEvent("new", "FailedPrepareDynamicResources"), Contains(waiting));
  EndLongStop(cluster);
  cluster.AwaitRunning({"new"});
  CHECK(cluster.CpusOf("new").size() == 1);
}

TEST_CASE("Pods start when the node is released during a graceful stop") {
  Cluster cluster;
  cluster.Start(PodWith("pinned", {}));
  BeginLongStop(cluster);
  cluster.driver().UpgradeWithoutWaiting({"uninstall.releaseCPUs=true"});
  cluster.rig().Kubectl({"wait", "--namespace=kube-system", "--for=condition=Complete",
                         "--timeout=2m", "jobs", "--all"});
  cluster.Start(Pod{.name = "plain"});
  CHECK(cluster.CpusOf("slow") == cluster.Online());
  CHECK(cluster.StoredCpusOf("pinned") == cluster.Online());
  EndLongStop(cluster);
  cluster.driver().Upgrade({});
}

}  // namespace
}  // namespace dra_cpu::e2e
