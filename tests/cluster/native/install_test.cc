#include "tests/cluster/harness/cluster.h"

namespace dra_cpu::e2e {
namespace {

TEST_CASE("The chart gives a ready daemon that has no privileges") {
  Cluster cluster;
  CHECK(cluster.driver().Fetch("/healthz").ok());
  CHECK(cluster.driver().Fetch("/readyz").ok());

  const std::string id = RunningContainerId(cluster.driver().GetPod(), "dra-cpu");
  const std::string status = ShellAtContainer(cluster.rig(), id, "cat /proc/$pid/status");
  CHECK_THAT(status, Catch::Contains("CapEff:\t0000000000000000"));
  CHECK_THAT(status, Catch::Contains("NoNewPrivs:\t1"));
  CHECK_THAT(status, Catch::Contains("Seccomp:\t2"));
  CHECK_THAT(ShellAtContainer(cluster.rig(), id, "grep ' / ' /proc/$pid/mounts"),
             Catch::Contains(" ro,"));
}

TEST_CASE("The daemon's pod takes no more CPU from the node than it requests") {
  Cluster cluster;
  const Json pod = cluster.driver().GetPod();
  const std::string weight =
      ShellAtContainer(cluster.rig(), RunningContainerId(pod, "dra-cpu"),
                       R"(cd "$cpu"/..; grep -H . cpu.shares 2>/dev/null || grep -H . cpu.weight)");
  CHECK_THAT(weight, Catch::Equals("cpu.shares:102\n") || Catch::Equals("cpu.weight:4\n"));
  // From 1.36 the kubelet reads that weight back.
  const std::string reported = TextAt(pod, "status", "resources", "requests", "cpu");
  CHECK(reported == (cluster.rig().KubernetesMinor() >= 36 ? "100m" : ""));
}

TEST_CASE("The daemon's commands need no flags in its pod") {
  Cluster cluster;
  const Json topology = JsonOf(cluster.driver().Command({"topology", "-o", "json"}).Checked());
  CHECK(testing::Cpus(TextAt(topology, "online")) == cluster.Online());
  CHECK_NOTHROW(cluster.driver().Command({"status"}).Checked());
  CHECK_NOTHROW(cluster.driver().Command({"doctor"}).Checked());
}

TEST_CASE("Each DeviceClass states its driver and its level", "[api]") {
  const Json classes = Rig::Current().Get(
      {"deviceclasses", "--selector=dra.cpu/driver=dra.cpu,dra.cpu/node-local=true"});
  std::map<std::string, std::string> levels;
  for (const Json& device_class : At(classes, "items")) {
    levels[TextAt(device_class, "metadata", "name")] =
        TextAt(device_class, "metadata", "labels", "dra.cpu/level");
    const Json& selectors = At(device_class, "spec", "selectors");
    REQUIRE(selectors.size() == 1);  // The scheduler pays for each.
    CHECK_THAT(TextAt(selectors[0], "cel", "expression"),
               Catch::StartsWith(R"(device.driver == "dra.cpu" && )"));
  }
  CHECK(levels == decltype(levels){{"dra.cpu", "numa"},
                                   {"numa.dra.cpu", "numa"},
                                   {"quiet.numa.dra.cpu", "numa"},
                                   {"socket.dra.cpu", "socket"},
                                   {"machine.dra.cpu", "machine"},
                                   {"group-budget.dra.cpu", "group-budget"},
                                   {"machine-budget.dra.cpu", "machine-budget"}});
}

TEST_CASE(
    "Without tuning the daemon has no way to the host's settings, and a quiet claim says so") {
  Cluster cluster;
  const Json pod = cluster.driver().GetPod();
  CHECK_THAT(Dump(At(pod, "spec")),
             !Catch::Contains("/proc/irq") && !Catch::Contains(R"("/run")") &&
                 !Catch::Contains("hostPID") && !Catch::Contains("SYS_NICE"));
  cluster.Create({PodWith("by-class", {.device_class = "quiet.numa.dra.cpu"}),
                  PodWith("by-parameter", {.parameters = R"({"quiet": true})"})});
  cluster.AwaitEvent("by-class", "FailedScheduling");
  CHECK_THAT(cluster.Explain("by-class"), Catch::Contains("tuning.enabled=true"));
  cluster.AwaitEvent("by-parameter", "set the chart's tuning.enabled=true");
  CHECK(cluster.Ledger().empty());
}

TEST_CASE("Releasing before an uninstall gives running containers all CPUs, and their limits") {
  Cluster cluster;
  Pod pinned = PodWith("pinned", {});
  pinned.containers[0].cpu_limit = "200m";
  cluster.Start({Pod{.name = "plain"}, pinned});
  REQUIRE(Settled(std::string("max"), [&] { return cluster.QuotaOf("pinned", ".."); }) == "max");
  const CpuSet all = cluster.Online();
  const CpuSet held = cluster.CpusOf("pinned");
  REQUIRE(cluster.SettledCpus("plain", all - held) == all - held);

  cluster.driver().Upgrade({"uninstall.releaseCPUs=true"});
  CHECK(cluster.CpusOf("plain") == all);
  CHECK(cluster.CpusOf("pinned") == all);
  CHECK(cluster.QuotaOf("pinned") == "20000");
  CHECK(cluster.QuotaOf("pinned", "..") == "20000");

  cluster.driver().Upgrade({});
  CHECK(cluster.SettledCpus("pinned", held) == held);
}

}  // namespace
}  // namespace dra_cpu::e2e
