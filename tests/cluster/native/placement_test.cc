#include "tests/cluster/native/model_load.h"

namespace dra_cpu::e2e {
namespace {

using Catch::Contains;
using testing::Cpus;

// Another driver's NIC, on NUMA node 0 of the model node.
constexpr char kNicOnFirstNode[] = R"({"apiVersion": "v1", "kind": "List", "items": [
  {"apiVersion": "resource.k8s.io/v1", "kind": "DeviceClass", "metadata": {"name": "nic"},
   "spec": {"selectors": [{"cel": {"expression": "device.driver == 'nic.example.com'"}}]}},
  {"apiVersion": "resource.k8s.io/v1", "kind": "ResourceSlice", "metadata": {"name": "nic"},
   "spec": {"driver": "nic.example.com", "nodeName": "model-node",
            "pool": {"name": "model-node", "generation": 1, "resourceSliceCount": 1},
            "devices": [{"name": "nic0",
                         "attributes": {"resource.kubernetes.io/numaNode": {"int": 0}}}]}}]})";

void AwaitNumaOrder(const ModelLoad& load, const std::vector<int>& nodes) {
  Words order;
  order.reserve(nodes.size());
  for (const int node : nodes) order.push_back("cpudevnuma00" + std::to_string(node));
  REQUIRE(Settled(order, [&] { return load.Published("numa"); }) == order);
}

TEST_CASE("Nobody moves while a NUMA node has room, and a claim leaves its NIC last", "[api]") {
  Cluster cluster;
  ModelNode node(cluster.rig(), kSixteenCpus);
  node.AwaitReady();
  cluster.Defer([&] { cluster.Kubectl({"delete", "deviceclass/nic"}); });
  cluster.Apply(JsonOf(kNicOnFirstNode));
  ModelLoad load(cluster, node);

  const Claim with_nic{.requests = {{.name = "nic", .device_class = "nic", .cpus = 0},
                                    {.device_class = kMachineClass, .cpus = 2}}};
  const Arrival aligned = load.Arrive({with_nic}).front();
  CHECK(aligned.cpus == Cpus("2-3"));
  CHECK(load.ArriveAlone({.device_class = kMachineClass, .cpus = 2}).cpus == Cpus("12-13"));
  AwaitNumaOrder(load, {1, 2, 3, 0});
  CHECK(load.ArriveAlone({.cpus = 2}).cpus == Cpus("4-5"));
  CHECK(load.ArriveAlone({.cpus = 3}).cpus == Cpus("8-10"));
  CHECK(load.Moves() == 0);

  // No node has three free CPUs now. Both node 0 and node 3 could be cleared.
  CHECK(load.ArriveAlone({.cpus = 3}).device == "cpudevnuma003");
  CHECK(load.Moves() == 1);

  CHECK(load.ArriveAlone({.cpus = 2, .numa_node = 0}).cpus.size() == 2);
  CHECK_THAT(cluster.AwaitEvent(aligned.name, "Warning CPUsNotAligned"),
             Contains("was moved") && Contains("next to CPUs 0-3"));
}

TEST_CASE("With placement: spread, replicas get different NUMA nodes", "[api]") {
  Cluster cluster;
  ModelNode node(cluster.rig(), kSixteenCpus, "placement: spread");
  node.AwaitReady();
  ModelLoad load(cluster, node);

  CHECK(load.ArriveAlone({.cpus = 2}).cpus == Cpus("4-5"));
  AwaitNumaOrder(load, {2, 3, 0, 1});
  CHECK(load.ArriveAlone({.cpus = 2}).cpus == Cpus("8-9"));

  const Claim wide{.requests = {{.device_class = kMachineClass, .cpus = 2}}};
  const std::vector<Arrival> replicas = load.Arrive({wide, wide});
  CHECK(replicas[0].cpus == Cpus("12-13"));
  CHECK(replicas[1].cpus == Cpus("2-3"));
}

TEST_CASE("A claim of several requests moves nobody while another socket has room", "[api]") {
  Cluster cluster;
  ModelNode node(cluster.rig(), kSixteenCpus);
  node.AwaitReady();
  cluster.Defer([&] { cluster.Kubectl({"delete", "deviceclass/nic"}); });
  cluster.Apply(JsonOf(kNicOnFirstNode));
  ModelLoad load(cluster, node);

  // Socket 0 keeps all its budget, since a machine claim is charged to no socket.
  load.ArriveAlone({.device_class = kSocketClass, .cpus = 8, .socket = 1});
  load.ArriveAlone({.device_class = kMachineClass, .cpus = 6});
  load.End("load0");
  Await("socket 1 to come first", [&] { return load.Published("numa")[0] == "cpudevnuma002"; });

  const Claim several{.requests = {{.name = "nic", .device_class = "nic", .cpus = 0},
                                   {.name = "first", .cpus = 3},
                                   {.name = "second", .cpus = 3}}};
  CHECK(load.Arrive({several}).front().cpus == Cpus("8-10,12-14"));
  CHECK(load.Moves() == 0);
}

TEST_CASE("A burst of fixed claims at every level fills half a machine unrefused", "[api]") {
  const auto [sockets, placement] =
      GENERATE(table<int, std::string>({{2, "pack"}, {4, "pack"}, {2, "spread"}}));
  CAPTURE(sockets, placement);
  Cluster cluster;
  ModelNode node(cluster.rig(),
                 {.sockets = sockets, .nodes_per_socket = 4 / sockets, .cores_per_l3 = 8},
                 "placement: " + placement);
  node.AwaitReady();
  ModelLoad load(cluster, node);

  // The wide ones are prepared first, and must keep off the room that the others were promised.
  std::vector<Claim> claims;
  for (const auto& [device_class, cpus] : {std::pair(kMachineClass, 3), std::pair(kSocketClass, 6),
                                           std::pair(kNumaClass, 4), std::pair(kNumaClass, 2)}) {
    claims.push_back(
        {.requests = {
             {.device_class = device_class, .cpus = cpus, .parameters = R"({"movable": false})"}}});
  }
  CpuSet granted;
  for (const Arrival& arrival : load.Arrive(claims)) {
    CHECK(arrival.refusal == "");
    granted |= arrival.cpus;
  }
  CHECK(granted.size() == 15);
}

}  // namespace
}  // namespace dra_cpu::e2e
