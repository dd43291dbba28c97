#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "tests/cluster/numa/emulated_node.h"

namespace dra_cpu::e2e {
namespace {

using Catch::Contains;
using testing::Cpus;

void SetOnline(const Cluster& cluster, const CpuSet& cpus, bool online) {
  cluster.rig().Shell(
      absl::StrFormat("for n in %s; do echo %d >/sys/devices/system/cpu/cpu$n/online; done",
                      absl::StrJoin(cpus, " "), online));
}

void BringOnline(const Cluster& cluster, const CpuSet& cpus) { SetOnline(cluster, cpus, true); }

void TakeOffline(Cluster& cluster, const CpuSet& cpus) {
  cluster.Defer([&cluster, cpus] { BringOnline(cluster, cpus); });
  SetOnline(cluster, cpus, false);
}

// The kubelet of 1.34 shows health only for a claim that has the same name in the pod, which rules
// out templates.
Pod PodWithNamedClaim(const Cluster& cluster, const std::string& name, const Request& request) {
  cluster.Create(Claim{.name = name, .requests = {request}});
  return {.name = name, .shared_claims = {name}};
}

// What the kubelet writes in a pod's status about the health of its claim.
std::string SettledHealth(const Cluster& cluster, const std::string& pod,
                          const std::string& wanted) {
  return Settled(wanted, [&] {
    return cluster.Kubectl({"get", "pod", pod,
                            "--output=jsonpath={.status.containerStatuses[0]"
                            ".allocatedResourcesStatus[0].resources[*].health}"});
  });
}

TEST_CASE("When CPUs go offline, a movable claim gets others and a fixed one is reported") {
  Cluster cluster;
  cluster.Start({Pod{.name = "plain"},
                 PodWithNamedClaim(cluster, "movable",
                                   {.device_class = kSocketClass, .cpus = 3, .socket = 0}),
                 PodWithNamedClaim(cluster, "fixed",
                                   {.device_class = kSocketClass,
                                    .cpus = 4,
                                    .socket = 1,
                                    .parameters = R"({"movable": false})"})});
  REQUIRE(cluster.CpusOf("movable") == Cpus("4-6"));
  REQUIRE(cluster.CpusOf("fixed") == Cpus("8-11"));
  CHECK(SettledHealth(cluster, "fixed", "Healthy") == "Healthy");

  TakeOffline(cluster, {6, 11});
  CHECK_THAT(cluster.AwaitEvent("movable", "Normal CPUsMoved"), Contains("went offline"));
  CHECK_THAT(cluster.AwaitEvent("fixed", "Warning CPUsUnavailable"), Contains("holds CPUs 11,"));
  cluster.CheckRules();
  const CpuSet moved = cluster.CpusOf("movable");
  CAPTURE(moved);
  CHECK(moved.size() == 3);
  CHECK(moved.Contains(Cpus("4-5")));
  CHECK(SettledLiveFile(cluster, "fixed", "cpuset", Cpus("8-10")) == Cpus("8-10"));
  CHECK(cluster.CpusOf("fixed") == Cpus("8-10"));
  CHECK(SettledCapacity(cluster, "cpudevnuma001", 3) == 3);
  CHECK(SettledHealth(cluster, "fixed", "Unhealthy") == "Unhealthy");
  CHECK(SettledHealth(cluster, "movable", "Healthy") == "Healthy");

  BringOnline(cluster, {6, 11});
  const CpuSet pool = IdlePool() - moved - Cpus("8-11");
  CHECK(cluster.SettledCpus("fixed", Cpus("8-11")) == Cpus("8-11"));
  CHECK(cluster.SettledCpus("plain", pool) == pool);
  CHECK(cluster.CpusOf("movable") == moved);
  CHECK(SettledCapacity(cluster, "cpudevnuma001", 4) == 4);
  CHECK(SettledHealth(cluster, "fixed", "Healthy") == "Healthy");
}

// One story, because the floor can go offline only once it has left CPU 0, which never does.
TEST_CASE("Reserving claimed CPUs moves what may move, and the floor survives going offline") {
  const std::string floor_only = "driverConfig.mixedSharedSet=floor";
  Cluster cluster;
  cluster.driver().Upgrade({floor_only});
  Pod movable = PodWith("movable", {.device_class = kMachineClass, .cpus = 2});
  movable.containers.front().cpu_request = "2500m";  // So it also runs on the floor.
  movable.containers.push_back({.name = "plain", .claims = Words()});
  cluster.Start({movable, PodWithNamedClaim(cluster, "numa", {.cpus = 1, .numa_node = 0})});
  REQUIRE(cluster.CpusOf("movable") == Cpus("0,8-9"));
  REQUIRE(cluster.CpusOf("numa") == Cpus("2"));

  cluster.driver().Upgrade({floor_only, R"(driverConfig.reservedCPUs=0-3\,8-9)"});
  CHECK_THAT(cluster.AwaitEvent("movable", "Normal CPUsMoved"), Contains("from CPUs 8-9"));
  CHECK_THAT(cluster.AwaitEvent("numa", "Warning CPUsUnavailable"), Contains("holds CPUs 2,"));
  CHECK(SettledLiveFile(cluster, "movable", "shared-cpuset", {4}) == Cpus("4"));
  const CpuSet moved = cluster.CpusOf("movable") - Cpus("4");
  const CpuSet pool = Cpus("4-7,10-13") - moved;
  CAPTURE(moved);
  CHECK(moved.size() == 2);
  CHECK(Cpus("5-7,10-13").Contains(moved));
  CHECK(cluster.SettledCpus("movable", pool, "plain") == pool);
  CHECK(cluster.CpusOf("numa") == Cpus("2"));
  CHECK(SettledHealth(cluster, "numa", "Unhealthy") == "Unhealthy");
  CHECK(SettledCapacity(cluster, "cpudevnuma001", 3) == 3);

  TakeOffline(cluster, {4});
  const CpuSet with_next_floor = moved | CpuSet{(pool - Cpus("4")).front()};
  CHECK(cluster.SettledCpus("movable", with_next_floor) == with_next_floor);
  CHECK(SettledCapacity(cluster, "cpudevnuma001", 2) == 2);

  BringOnline(cluster, {4});
  CHECK(cluster.SettledCpus("movable", moved | Cpus("4")) == (moved | Cpus("4")));
  CHECK(cluster.SettledCpus("movable", pool, "plain") == pool);
}

}  // namespace
}  // namespace dra_cpu::e2e
