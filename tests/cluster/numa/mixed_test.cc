#include <map>

#include "driver/base/names.h"
#include "tests/cluster/numa/emulated_node.h"

namespace dra_cpu::e2e {
namespace {

using testing::Cpus;
using Variables = std::map<std::string, std::string>;

Pod Requesting(const std::string& cpu_request, Pod pod) {
  pod.containers.front().cpu_request = cpu_request;
  return pod;
}

// The documented ones, which leaves out the tokens.
Variables DriverVariables(const Cluster& cluster, const std::string& container) {
  Variables variables = cluster.EnvOf("pod", container);
  std::erase_if(variables, [](const auto& variable) {
    return !variable.first.starts_with("DRA_") || variable.first.starts_with(kTokenVariablePrefix);
  });
  return variables;
}

Variables WithMachineVariables(Variables variables) {
  variables["DRA_NUMA_ELIGIBLE_NODES"] = "0-3";
  variables["DRA_NUMA_DEVICE_MEMORY_NODES"] = "4";
  return variables;
}

TEST_CASE("A container that requests 5.5 CPUs and claims 5 also gets the pool, or the floor") {
  Cluster cluster;
  Pod overrides = PodWithContainerPerRequest(
      "overrides",
      {{.name = "always", .numa_node = 0, .parameters = R"({"shared": "always", "cpuset": 1})"},
       {.name = "never", .numa_node = 3, .parameters = R"({"shared": "never", "cpuset": 15})"}});
  overrides.containers.at(0).cpu_request = "1";
  overrides.containers.at(1).cpu_request = "1500m";
  overrides.containers.push_back({.name = "plain", .claims = Words()});
  cluster.Start(
      {Requesting("5500m",
                  PodWith("mixed", {.device_class = kSocketClass, .cpus = 5, .socket = 0})),
       Requesting("5", PodWith("alone", {.device_class = kSocketClass, .cpus = 5, .socket = 1})),
       overrides});
  cluster.CheckRules();

  // From Linux 6.2 on, `mixedSharedSet: auto` means the pool.
  const CpuSet pool = cluster.CpusOf("overrides", "plain");
  const CpuSet five = cluster.CpusOf("mixed") - pool;
  const CpuSet alone = cluster.CpusOf("alone");
  CAPTURE(five, alone);
  CHECK(five.size() == 5);
  CHECK(alone.size() == 5);
  CHECK(pool == IdlePool() - five - alone - Cpus("1"));
  CHECK(cluster.CpusOf("mixed") == (five | pool));
  CHECK(SettledLiveFile(cluster, "mixed", "cpuset", five) == five);
  CHECK(cluster.CpusOf("overrides", "always") == (Cpus("1") | pool));
  CHECK(cluster.CpusOf("overrides", "never") == Cpus("15"));

  cluster.Delete({"alone"});
  CHECK(SettledLiveFile(cluster, "mixed", "shared-cpuset", pool | alone) == (pool | alone));
  CHECK(cluster.CpusOf("mixed") == (five | pool | alone));

  const CpuSet floor = {0};
  cluster.driver().Upgrade({"driverConfig.mixedSharedSet=floor"});
  CHECK(cluster.SettledCpus("mixed", five | floor) == (five | floor));
  CHECK(SettledLiveFile(cluster, "mixed", "shared-cpuset", floor) == floor);
  CHECK(cluster.SettledCpus("overrides", Cpus("0-1"), "always") == Cpus("0-1"));
}

TEST_CASE("The variables describe what each container holds: several claims, or one request") {
  Cluster cluster;
  const Claim pair{
      .name = "pair",
      .requests = {{.name = "left", .cpus = 3, .numa_node = 0},
                   {.name = "right", .numa_node = 3, .parameters = R"({"cpuset": 13})"}}};
  const Claim single{.name = "single",
                     .requests = {{.numa_node = 1, .parameters = R"({"cpuset": 6})"}}};
  cluster.Start(Pod{.name = "pod",
                    .claims = {pair, single},
                    .containers = {{.name = "all", .cpu_request = "5500m"},
                                   {.name = "left", .claims = Words{"pair/left"}},
                                   {.name = "right", .claims = Words{"pair/right"}}}});
  const auto variable_of = [&](const Claim& claim) {
    return "DRA_CPUSET_" + TextAt(cluster.ClaimOf("pod", claim.name), "metadata", "uid");
  };

  CHECK(cluster.CpusOf("pod", "all") == Cpus("0-13"));
  CHECK(DriverVariables(cluster, "all") ==
        WithMachineVariables({{"DRA_CPUSET", "1-3,6,13"},
                              {variable_of(pair), "1-3,13"},
                              {variable_of(single), "6"},
                              {"DRA_CPU_MASK", "0x204E"},
                              {"DRA_NUMA_NODES", "0-1,3"},
                              {"DRA_NUMA_MEMORY_NODES", "0-2"},
                              {"DRA_SHARED_CPUSET", "0,4-5,7-12"},
                              {"DRA_DPDK_LCORES", "0@(0,4-5,7-12),1@1,2@2,3@3,4@6,5@13"}}));
  CHECK(cluster.CpusOf("pod", "left") == Cpus("1-3"));
  CHECK(DriverVariables(cluster, "left") ==
        WithMachineVariables({{"DRA_CPUSET", "1-3"},
                              {variable_of(pair), "1-3"},
                              {"DRA_CPU_MASK", "0x000E"},
                              {"DRA_NUMA_NODES", "0"},
                              {"DRA_NUMA_MEMORY_NODES", "0"},
                              {"DRA_DPDK_LCORES", "0@1,1@2,2@3"}}));
  CHECK(cluster.CpusOf("pod", "right") == Cpus("13"));
  CHECK(DriverVariables(cluster, "right") == WithMachineVariables({{"DRA_CPUSET", "13"},
                                                                   {variable_of(pair), "13"},
                                                                   {"DRA_CPU_MASK", "0x2000"},
                                                                   {"DRA_NUMA_NODES", "3"},
                                                                   {"DRA_NUMA_MEMORY_NODES", "2"},
                                                                   {"DRA_DPDK_LCORES", "0@13"}}));
}

}  // namespace
}  // namespace dra_cpu::e2e
