#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "tests/cluster/harness/cluster.h"
#include "tests/cluster/native/long_stop.h"

namespace dra_cpu::e2e {
namespace {

using Catch::Contains;

using Cause = LongStop::Cause;

TEST_CASE("Pods start during a graceful stop, whatever a claim does meanwhile") {
  Cluster cluster;
  const CpuSet all = cluster.Online();
  cluster.Start(Pod{.name = "bystander"});
  const LongStop stop(cluster, Cause::kDeletion);
  stop.Begin();
  cluster.Start(Pod{.name = "control"});

  INFO("a claim's pod waits for its image, so no event follows its Prepare");
  Pod pulling = PodWith("pulling", {});
  pulling.containers[0].image = "localhost/not-here-yet:test";
  cluster.Create(pulling);
  cluster.AwaitEvent("pulling", "ErrImageNeverPull");
  const CpuSet pool = all - model::HeldCpus(cluster.Ledger());
  CHECK(cluster.CpusOf("slow") == pool);
  CHECK(Settled(pool, [&] { return cluster.StoredCpusOf("bystander"); }) == pool);
  cluster.Start(Pod{.name = "after-pull"});
  cluster.Delete({"pulling"});

  INFO("a claim's pod starts");
  cluster.Start(PodWith("pinned", {}));
  cluster.Start(Pod{.name = "after-claim"});
  CHECK(cluster.CpusOf("slow") == all - cluster.CpusOf("pinned"));
  stop.End();
}

TEST_CASE("Pods start, and are pinned, when the daemon is replaced during a graceful stop",
          "[long]") {
  Cluster cluster;
  Driver& driver = cluster.driver();
  const CpuSet all = cluster.Online();
  cluster.Start(PodWith("pinned", {}));
  const CpuSet held = cluster.CpusOf("pinned");
  const LongStop stop(cluster, Cause::kDeletion);
  stop.Begin();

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
  stop.End();
  cluster.AwaitRunning({"new"});
  CHECK(cluster.CpusOf("new").size() == 1);
}

// Fails unless the daemon comes to wait for the stop, and a pod starts meanwhile.
void CheckThatDaemonWaits(Cluster& cluster, const std::string& pod) {
  Await("the daemon to wait", [&] {
    return absl::StrContains(cluster.driver().Command({"doctor", "-o", "json"}).out,
                             "waits for pod " + cluster.name() + "/slow");
  });
  cluster.Start(Pod{.name = pod});
}

TEST_CASE(
    "Pods start during a liveness kill, when the daemon misses a deadline and when it starts") {
  Cluster cluster;
  const LongStop stop(cluster, Cause::kLivenessProbe);
  stop.Begin();
  cluster.AwaitEvent("slow", "Killing");

  const std::string pid = ShellAtContainer(
      cluster.rig(), RunningContainerId(cluster.driver().GetPod(), "dra-cpu"), "printf $pid");
  cluster.Defer([&cluster, pid] { cluster.rig().TryShell("kill -CONT " + pid); });
  cluster.rig().Shell("kill -STOP " + pid);
  cluster.Start(Pod{.name = "unanswered"});
  cluster.rig().Shell("kill -CONT " + pid);
  CheckThatDaemonWaits(cluster, "after-deadline");

  cluster.driver().DeletePod();
  CheckThatDaemonWaits(cluster, "after-start");
  stop.End();
  cluster.driver().AwaitReady();
}

TEST_CASE(
    "Pods start when the daemon starts after a forced deletion, with no Event to tell of it") {
  Cluster cluster;
  const LongStop stop(cluster, Cause::kDeletion);
  stop.Begin();
  stop.Force();
  cluster.AwaitEvent("slow", "Killing");
  cluster.Kubectl({"delete", "events", "--all"});
  cluster.driver().DeletePod();
  CheckThatDaemonWaits(cluster, "plain");
  stop.End();
  cluster.driver().AwaitReady();
}

TEST_CASE("An upgrade waits for a graceful stop, and the old daemon serves claims meanwhile",
          "[long]") {
  const Cause cause = GENERATE(Cause::kFinishedJob, Cause::kDeletion);
  Cluster cluster;
  Driver& driver = cluster.driver();
  const auto daemon = [&] { return TextAt(driver.GetPod(), "metadata", "name"); };
  const std::string old = daemon();
  const LongStop stop(cluster, cause);
  stop.Begin();

  driver.UpgradeWithoutWaiting({"verbose=true"});
  Await("the new daemon to wait", [&] {
    const Output logs =
        cluster.rig().Exec({"kubectl", "logs", "--namespace=kube-system", "--tail=-1",
                            "--selector=app.kubernetes.io/component=daemon"});
    return absl::StrContains(logs.out,
                             "waiting to take over: the driver waits for pod " + cluster.name());
  });
  // That is longer than a period of the readiness probe.
  CHECK_FALSE(cluster.rig()
                  .Exec({"kubectl", "rollout", "status", "--namespace=kube-system", "ds/dra-cpu",
                         "--timeout=6s"})
                  .ok());
  cluster.Start({Pod{.name = "plain"}, PodWith("pinned", {})});
  const CpuSet held = cluster.CpusOf("pinned");
  CHECK(held.size() == 1);
  CHECK(daemon() == old);

  stop.End();
  driver.AwaitRollout();
  CHECK(daemon() != old);
  CHECK(cluster.CpusOf("pinned") == held);
}

TEST_CASE("Pods start when the node is released during a graceful stop") {
  Cluster cluster;
  cluster.Start(PodWith("pinned", {}));
  const LongStop stop(cluster, Cause::kDeletion);
  stop.Begin();
  cluster.driver().Upgrade({"uninstall.releaseCPUs=true"});

  cluster.Start(Pod{.name = "plain"});
  CHECK(cluster.CpusOf("slow") == cluster.Online());
  CHECK(cluster.StoredCpusOf("pinned") == cluster.Online());
  stop.End();
  cluster.driver().Upgrade({});
}

}  // namespace
}  // namespace dra_cpu::e2e
