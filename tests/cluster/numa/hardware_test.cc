#include "tests/cluster/numa/emulated_node.h"

namespace dra_cpu::e2e {
namespace {

using Catch::Contains;

Words NodeKinds(const Json& topology) {
  Words kinds;
  for (const Json& node : At(topology, "numaNodes")) kinds.push_back(TextAt(node, "kind"));
  return kinds;
}

std::string MemsOf(const Cluster& cluster, const std::string& container) {
  return cluster.Inspect("pod", R"(sed -n 's/^Mems_allowed_list:\s*//p' /proc/$pid/status)",
                         container);
}

// Only movable memory is sure to go offline again.
void SetLateMemory(const Cluster& cluster, const std::string& state) {
  cluster.rig().Shell("echo " + state +
                      " >$(ls /sys/devices/system/node/node5/memory[0-9]*/state)");
}

// The daemon rewrites the CDI specs when it sees the change.
void AwaitDeviceMemoryNodes(const Cluster& cluster, const std::string& nodes) {
  const std::string search = "grep -rq 'DRA_NUMA_DEVICE_MEMORY_NODES=" + nodes + "\"' /run/cdi";
  Await("the daemon to see memory on " + nodes,
        [&] { return cluster.rig().TryShell(search).ok(); });
}

TEST_CASE("In the driver's pod, topology and placement describe the node") {
  Cluster cluster;
  const Json topology = AskDriver(cluster, {"topology"});
  CHECK(At(topology, "sockets") == Words{"0-7", "8-15"});
  CHECK(At(topology, "l3Groups") == Words{"0-7", "8-15"});
  CHECK(At(topology, "cores") ==
        Words{"0-1", "2-3", "4-5", "6-7", "8-9", "10-11", "12-13", "14-15"});
  CHECK(At(topology, "isolated") == "14-15");
  CHECK(NodeKinds(topology) ==
        Words{"cpu-memory", "cpu-memory", "cpu-memory", "cpu-only", "device-memory", "empty"});
  CHECK(At(topology.at("numaNodes").at(4), "memorySource") == "unknown");

  CHECK(AskDriver(cluster, {"placement", "0000:81:00.0"}) ==
        JsonOf(R"({"device": "0000:81:00.0", "cpus": "8-11", "mask": "0x0F00", "numaNode": 2,
                   "pcieRoot": "pci0000:80"})"));
  // The host's interface, not the pod's. Sysfs puts it on node -1.
  CHECK(AskDriver(cluster, {"placement", "eth0"}) ==
        JsonOf(R"({"device": "eth0", "cpus": "0-15", "mask": "0xFFFF", "numaNode": null,
                   "pcieRoot": "pci0000:00"})"));
  const Output unknown = cluster.driver().Command({"placement", "0000:99:00.0"});
  CHECK(unknown.status == 1);
  CHECK_THAT(unknown.err, Contains("0000:99:00.0"));
}

TEST_CASE("Local memory is the nearest that exists, and memory that comes later is noticed") {
  Cluster cluster;
  const std::string local = R"({"memory": "local"})";
  Pod pod = PodWithContainerPerRequest(
      "pod", {{.name = "launched", .numa_node = 3},
              {.name = "local", .numa_node = 1, .parameters = local},
              {.name = "memoryless", .numa_node = 3, .parameters = local}});
  pod.containers.front().command = {
      "/opt/dra-cpu/bin/dra-cpu-exec",        "--memory", "local", "--", "sh", "-c",
      "trap exit TERM; sleep infinity & wait"};
  cluster.Start(pod);
  CHECK(MemsOf(cluster, "local") == "1\n");
  CHECK(MemsOf(cluster, "memoryless") == "2\n");
  CHECK(MemsOf(cluster, "launched") == "0-2,4\n");
  const std::string policy = "bind:2\n";
  CHECK(Settled(policy, [&] {
          return cluster.Inspect("pod", "cut -d' ' -f2 /proc/$pid/numa_maps | sort -u", "launched");
        }) == policy);

  SetLateMemory(cluster, "online_movable");
  cluster.Defer([&] {
    SetLateMemory(cluster, "offline");
    AwaitDeviceMemoryNodes(cluster, "4");
  });
  AwaitDeviceMemoryNodes(cluster, "4-5");
  cluster.RestartContainer("pod", "local");
  CHECK(cluster.EnvOf("pod", "local").at("DRA_NUMA_DEVICE_MEMORY_NODES") == "4-5");
  CHECK(MemsOf(cluster, "local") == "1\n");
  CHECK(MemsOf(cluster, "launched") == "0-2,4-5\n");
}

}  // namespace
}  // namespace dra_cpu::e2e
