

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tests/cluster/harness/cluster.h"

namespace dra_cpu::e2e {
namespace {

using Catch::Contains;

TEST_CASE("What is changed or deleted on the node is repaired, with no event", "[runtime]") {
  Cluster cluster;
  const Rig& rig = cluster.rig();
  cluster.Start({Pod{.name = "plain"}, PodWith("pinned", {})});
  const CpuSet all = cluster.Online();
  const CpuSet held = cluster.CpusOf("pinned");
  const std::string files =
      absl::StrCat("/run/cdi/dra.cpu-cpus_", cluster.Ledger().begin()->first, ".json ", kPluginDir,
                   "/containers/", RunningContainerId(cluster.Get({"pod", "pinned"}), "app"),
                   "/cpuset /var/lib/kubelet/plugins_registry/dra.cpu-reg.sock");

  rig.Shell("rm " + files);
  for (const char* pod : {"plain", "pinned"}) {
    cluster.Inspect(pod, absl::StrCat("echo ", all.ToString(), " >$cpuset/cpuset.cpus"));
  }
  CHECK(cluster.SettledCpus("plain", all - held) == all - held);
  CHECK(cluster.SettledCpus("pinned", held) == held);
  Await("the files", [&] { return rig.TryShell("ls " + files).ok(); });
  CHECK(cluster.Kubectl({"exec", "pinned", "--", "cat", "/run/dra-cpu/cpuset"}) ==
        held.ToString() + "\n");

  cluster.driver().AwaitReady();
  cluster.Delete({"pinned"});  // Which takes a kubelet that has registered the driver again.
  CHECK(cluster.Ledger().empty());
}

TEST_CASE("An intruder that no repair stops shows in every view, with the true cause") {
  Cluster cluster;
  const Driver& driver = cluster.driver();
  cluster.Start({Pod{.name = "plain"}, PodWith("pinned", {})});
  {
    const std::string cgroup = cluster.Inspect("plain", "printf %s $cpuset");
    const Process rewriter(
        cluster.rig().Inside({"sh", "-c", "while echo $0 >$1/cpuset.cpus; do sleep 0.1; done",
                              cluster.Online().ToString(), cgroup}));
    Await("doctor to fail", [&] { return driver.Command({"doctor"}).status == 1; });
    for (const std::string& view : {cluster.AwaitEvent("pinned", "Warning CPUsNotExclusive"),
                                    driver.Command({"doctor", "-o", "json"}).out,
                                    driver.Command({"status", "-o", "json"}).Checked()}) {
      CHECK_THAT(view, Contains("/plain/app") && Contains("keeps writing"));
    }
    CHECK_THAT(driver.Fetch("/metrics").Checked(),
               Contains("\ndra_cpu_exclusivity_violations 1\n"));
    Await("the claim's status",
          [&] { return absl::StrContains(Dump(cluster.ClaimOf("pinned")), "problems"); });
    CHECK_THAT(cluster.Explain("pinned"), Contains("Why:   container app shares CPUs"));
  }
  Await("doctor to pass", [&] { return driver.Command({"doctor"}).ok(); });
}

TEST_CASE("The daemon answers in time on a pool of one CPU that busy pods request all of",
          "[alone]") {
  Cluster cluster;
  const int all = cluster.driver().Capacities().at("cpudevmachine");
  cluster.Start(PodWith("pinned", {.device_class = kMachineClass, .cpus = all}));
  const CpuSet pool = cluster.Online() - cluster.CpusOf("pinned");
  REQUIRE(pool.size() == 1);

  // With the daemon's 100m and the four pods below, that is one CPU. It has no limit, so it takes
  // whatever it can.
  cluster.Start(
      Pod{.name = "busy",
          .containers = {
              {.cpu_request = "500m",
               .command = {
                   "sh", "-c",
                   "trap exit TERM; for i in $(seq 16); do while :; do :; done & done; wait"}}}});

  const auto connections = [&] {
    const Words parts = absl::StrSplit(cluster.driver().Logs(), "connected to");
    return parts.size();
  };
  const size_t before = connections();
  const Words report = {
      "sh", "-c", "grep Cpus_allowed_list /proc/1/status; trap exit TERM; sleep infinity & wait"};
  std::vector<Pod> pods;
  for (const char* name : {"a", "b", "c", "d"}) {
    pods.push_back({.name = name,
                    .containers = {{.cpu_request = "100m",
                                    .cpu_limit = "100m",
                                    .command = report,
                                    .patch = R"({"resources": {"limits": {"memory": "64Mi"}}})"}}});
  }
  cluster.Start(pods);
  CHECK(connections() == before);
  cluster.Delete({"busy"});
  for (const Pod& pod : pods) {
    const std::string line = "Cpus_allowed_list:\t" + pool.ToString() + "\n";
    CHECK(Settled(line, [&] { return cluster.Kubectl({"logs", pod.name}); }) == line);
  }
}

}  // namespace
}  // namespace dra_cpu::e2e
