#include "tests/cluster/numa/emulated_node.h"

namespace dra_cpu::e2e {
namespace {

using Catch::Contains;
using testing::Cpus;

// What a pod's claim shows in status.devices.
Json ShownByClaim(const Cluster& cluster, const std::string& pod) {
  const Json claim = cluster.ClaimOf(pod);
  const Json& devices = At(claim, "status", "devices");
  return devices.empty() ? Json() : At(devices.front(), "data");
}

void CheckMoveIsTold(const Cluster& cluster, const std::string& pod, const CpuSet& from,
                     const CpuSet& to, const std::string& numa_nodes) {
  CAPTURE(pod);
  CHECK_THAT(cluster.AwaitEvent(pod, "Normal CPUsMoved"),
             Contains("from CPUs " + from.ToString() + " to " + to.ToString()));
  const Json holder = {{"pod", pod}, {"name", "app"}, {"mixed", false}, {"cpuset", to.ToString()}};
  const Json shown = {{"cpus", to.ToString()},
                      {"mask", to.ToMask(16)},
                      {"numaNodes", numa_nodes},
                      {"containers", Json::array({holder})}};
  CHECK(Settled(shown, [&] { return ShownByClaim(cluster, pod); }) == shown);
  CHECK(SettledLiveFile(cluster, pod, "cpuset", to) == to);
}

TEST_CASE("Each level grants CPUs from inside its group, and the machine more than a socket has",
          "[levels]") {
  Cluster cluster;
  const auto capacities = cluster.driver().Capacities();
  CHECK(capacities.at("cpudevmachine") == 15);
  CHECK(capacities.at("cpudevsocket000") == 7);
  CHECK(capacities.at("cpudevnuma003") == 4);
  CHECK_FALSE(capacities.contains("cpudevnuma004"));

  cluster.Start({Pod{.name = "plain"}, PodWith("numa", {.cpus = 2, .numa_node = 1}),
                 PodWith("socket", {.device_class = kSocketClass, .cpus = 3, .socket = 1}),
                 PodWith("machine", {.device_class = kMachineClass, .cpus = 9})});
  cluster.CheckRules();  // Whichever came first may have had to move.
  const CpuSet numa = cluster.CpusOf("numa");
  const CpuSet socket = cluster.CpusOf("socket");
  const CpuSet machine = cluster.CpusOf("machine");
  CAPTURE(numa, socket, machine);
  CHECK(numa.size() == 2);
  CHECK(Cpus("4-7").Contains(numa));
  CHECK(socket.size() == 3);
  CHECK(Cpus("8-15").Contains(socket));
  CHECK(machine.size() == 9);
  CHECK((numa | socket | machine).size() == 14);
  CHECK(cluster.CpusOf("plain") == IdlePool() - numa - socket - machine);
}

TEST_CASE("A NUMA claim moves nobody while it is refused, then a socket claim and a machine claim",
          "[levels]") {
  Cluster cluster;
  const Request named{.name = "named",
                      .device_class = kMachineClass,
                      .cpus = 2,
                      .parameters = R"({"cpuset": "12-13"})"};
  // A machine claim goes to node 0 only while the others are taken.
  cluster.Start({PodWith("socket", {.device_class = kSocketClass, .cpus = 4, .socket = 0}),
                 PodWith("filler", {.cpus = 4, .numa_node = 2}), PodWith("obstacle", named)});
  cluster.Start(PodWith("machine", {.device_class = kMachineClass, .cpus = 3}));
  cluster.Delete({"filler"});
  REQUIRE(cluster.CpusOf("socket") == Cpus("4-7"));
  REQUIRE(cluster.CpusOf("machine") == Cpus("1-3"));

  // Moves would make room for the first request. The scheduler cannot see that the second is taken.
  cluster.Create(
      PodWithContainerPerRequest("newcomer", {{.name = "numa", .cpus = 3, .numa_node = 1}, named}));
  CHECK_THAT(cluster.AwaitEvent("newcomer", "FailedPrepareDynamicResources"),
             Contains("of pod obstacle holds 12-13") && Contains("waiting can help"));
  CHECK(cluster.CpusOf("socket") == Cpus("4-7"));
  CHECK(cluster.CpusOf("machine") == Cpus("1-3"));
  const model::Ledger ledger = cluster.Ledger();
  CHECK(ledger.size() == 3);
  for (const auto& [uid, claim] : ledger) CHECK(claim->generation == 1);

  // The others have left by the time that the newcomer runs, so nothing here waits for them.
  cluster.Delete({"obstacle"});
  const CpuSet numa = cluster.CpusOf("newcomer", "numa");
  const CpuSet socket = cluster.CpusOf("socket");
  const CpuSet machine = cluster.CpusOf("machine");
  CAPTURE(numa, socket, machine);
  CHECK(numa.size() == 3);
  CHECK(Cpus("4-7").Contains(numa));
  CHECK(socket == Cpus("1-7") - numa);
  CHECK(machine.size() == 3);
  CHECK(Cpus("8-11").Contains(machine));
  CheckMoveIsTold(cluster, "socket", Cpus("4-7"), socket, "0-1");
  CheckMoveIsTold(cluster, "machine", Cpus("1-3"), machine, "2");

  CHECK(cluster.EnvOf("machine").at("DRA_CPUSET") == "1-3");
  cluster.RestartContainer("machine");
  CHECK(cluster.EnvOf("machine").at("DRA_CPUSET") == machine.ToString());
  CHECK(cluster.CpusOf("machine") == machine);
}

}  // namespace
}  // namespace dra_cpu::e2e
