// The emulated node has CPUs 0-15, four to a NUMA node and eight to a socket. CPU 0 is the floor.
#include "tests/cluster/harness/cluster.h"

namespace dra_cpu::cluster {
namespace {

using testing::Cpus;

TEST_CASE("Each level grants CPUs from inside its group") {
  Cluster cluster;
  const auto capacities = cluster.driver().Capacities();
  CHECK(capacities.at("cpudevmachine") == 15);
  CHECK(capacities.at("cpudevsocket000") == 7);
  CHECK(capacities.at("cpudevnuma003") == 4);
  CHECK_FALSE(capacities.contains("cpudevnuma004"));  // It has only memory.

  cluster.Start({Pod{.name = "plain"}, PodWith("numa", {.cpus = 4, .numa_node = 1}),
                 PodWith("socket", {.device_class = kSocketClass, .cpus = 6, .socket = 1}),
                 PodWith("machine", {.device_class = kMachineClass, .cpus = 2})});
  cluster.CheckRules();
  const CpuSet socket = cluster.CpusOf("socket");
  const CpuSet machine = cluster.CpusOf("machine");
  CHECK(cluster.CpusOf("numa") == Cpus("4-7"));
  CHECK(socket.size() == 6);
  CHECK(Cpus("8-15").Contains(socket));
  CHECK(machine.size() == 2);
  CHECK(cluster.CpusOf("plain") == Cpus("0-3,8-15") - socket - machine);
}

}  // namespace
}  // namespace dra_cpu::cluster
