#include "tests/cluster/harness/cluster.h"

namespace dra_cpu::e2e {
namespace {

using Catch::Contains;

TEST_CASE("A node runs the daemon of the first pool that it matches, or else the release's own") {
  Cluster cluster;
  const Rig& rig = cluster.rig();
  const auto label = [&rig](const Words& labels) {
    rig.Kubectl(Words{"label", "node", kNodeName} + labels);
  };
  // Each daemon as its pool and its configuration.
  const auto await_daemons = [&](const std::string& wanted) {
    CHECK(Settled(wanted, [&] {
            return rig.Kubectl({"get", "pods", "--namespace=kube-system",
                                R"(-o=jsonpath={range .items[*]}{.metadata.labels.dra\.cpu/pool} )"
                                R"({.metadata.annotations.dra\.cpu/config};{end})"});
          }) == wanted);
    cluster.driver().AwaitReady();
  };
  cluster.Defer([label] { label({"gpu-", "fast-"}); });
  cluster.Start(PodWith("pinned", {}));
  const CpuSet held = cluster.CpusOf("pinned");
  label({"gpu=yes", "fast=yes"});

  cluster.driver().UpgradeWithoutWaiting({"pools[0].name=gpu", "pools[0].nodeSelector.gpu=yes",
                                          "pools[0].driverConfig.placement=spread",
                                          "pools[1].name=fast", "pools[1].nodeSelector.fast=yes",
                                          "pools[1].driverConfig.mixedSharedSet=floor"});
  await_daemons("gpu placement: spread;");
  label({"gpu-"});
  await_daemons("fast mixedSharedSet: floor;");
  label({"fast-"});
  await_daemons(" {};");
  CHECK(cluster.CpusOf("pinned") == held);
}

TEST_CASE("A second release serves other nodes, and can go without taking the classes", "[api]") {
  const Rig rig = Rig::Current();
  rig.Helm({"install", "second", SourcePath("manifests/chart"), "--namespace=kube-system",
            "--set=deviceClasses.create=false,nodeSelector.pool=other"});
  rig.Helm({"uninstall", "second", "--namespace=kube-system"});
  CHECK(
      rig.Exec({"kubectl", "get", "deviceclass/numa.dra.cpu", "clusterrole/dra-cpu-viewer"}).ok());
}

TEST_CASE("Reserved namespaces run on the reserved CPUs, and a starved pool shows") {
  Cluster cluster;
  const Driver& driver = cluster.driver();
  const CpuSet all = cluster.Online();
  const CpuSet reserved = {all.front()};
  cluster.driver().Upgrade({"driverConfig.reservedCPUs=" + reserved.ToString(),
                            "driverConfig.reservedNamespaces={kube-system}"});
  CHECK(Settled(reserved, [&] {
          const std::string id = RunningContainerId(driver.GetPod(), "dra-cpu");
          return id.empty() ? CpuSet()
                            : testing::Cpus(
                                  ShellAtContainer(cluster.rig(), id, "cat $cpuset/cpuset.cpus"));
        }) == reserved);

  // The scheduler still counts the reserved CPU.
  const std::string pool = std::to_string(all.size() - 1);
  cluster.Start(Pod{.name = "busy", .containers = {{.cpu_request = pool + ".5"}}});
  CHECK(cluster.CpusOf("busy") == all - reserved);
  CHECK_THAT(driver.Command({"doctor"}).out,
             Contains("request " + pool + "500m") && Contains("uncoveredClaims"));
  CHECK_THAT(driver.Fetch("/metrics").Checked(),
             Contains("\ndra_cpu_pool_cpus " + pool + "\n") &&
                 Contains("\ndra_cpu_pool_requested_cpus " + pool + ".5\n"));
}

TEST_CASE("With uncoveredClaims: refuse, only a pod that requests what it claims starts") {
  Cluster cluster;
  cluster.driver().Upgrade({"driverConfig.uncoveredClaims=refuse"});
  Pod pod = PodWith("thrifty", {});
  pod.containers[0].cpu_request = "100m";
  cluster.Create(pod);
  CHECK_THAT(cluster.AwaitEvent("thrifty", "FailedPrepareDynamicResources"),
             Contains("requests 100m of CPU but claims 1"));
  cluster.Delete({"thrifty"});
  pod.name = "honest";
  pod.containers[0].cpu_request = "1";
  cluster.Start(pod);
  CHECK(cluster.CpusOf("honest").size() == 1);
}

}  // namespace
}  // namespace dra_cpu::e2e
