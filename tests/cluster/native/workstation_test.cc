#include "tests/cluster/native/model_node.h"

namespace dra_cpu::cluster {
namespace {

using Catch::Contains;

// By class: the model node's total, free and largest.
std::map<std::string, std::vector<int>> RoomOfModelNode(const Rig& rig) {
  std::map<std::string, std::vector<int>> rooms;
  const Json listing = JsonOf(rig.Exec({BuildDir() / "dra-cpu", "nodes", "-o", "json"}).Checked());
  for (const Json& node : At(listing, "nodes")) {
    if (TextAt(node, "name") != kModelNodeName) continue;
    for (const Json& room : At(node, "classes")) {
      rooms[TextAt(room, "name")] = {room.at("total"), room.at("free"), room.at("largest")};
    }
  }
  return rooms;
}

std::string RunAsPlugin(const Rig& rig, const Words& arguments) {
  return rig
      .Exec(Words{"sh", "-c", R"(PATH=$0:$PATH kubectl dra-cpu "$@")", BuildDir()} + arguments)
      .Checked();
}

TEST_CASE("From a workstation, nodes shows the room and explain says why a pod waits", "[api]") {
  Cluster cluster;
  const Rig& rig = cluster.rig();
  ModelNode node(rig, kSixteenCpus);
  node.AwaitReady();
  cluster.Create(Claim{.name = "held", .requests = {{.cpus = 4, .numa_node = 2}}});
  testing::Must(node.Prepare(Schedule(cluster, "held")));

  CHECK(RoomOfModelNode(rig) ==
        std::map<std::string, std::vector<int>>{{"dra.cpu", {15, 11, 4}},
                                                {kNumaClass, {15, 11, 4}},
                                                {kSocketClass, {15, 11, 7}},
                                                {kMachineClass, {15, 11, 11}}});
  CHECK_THAT(RunAsPlugin(rig, {"nodes"}), Contains(kNodeName) && Contains(kModelNodeName));

  const auto explain = [&](const std::string& pod) {
    return RunAsPlugin(rig, {"explain", pod, "-n", cluster.name()});
  };
  cluster.Kubectl({"wait", "--for=jsonpath={.status.devices[0].data}", "resourceclaim/held"});
  CHECK_THAT(explain("held"), Contains("CPUs 8-11 on NUMA node 2, for app") &&
                                  Contains("11 of its CPUs are not allocated"));

  cluster.Create(Claim{.name = "later", .requests = {{.device_class = kMachineClass, .cpus = 12}}});
  cluster.Create({ModelPod("later"), ModelPod("unclaimed")});
  CHECK_THAT(explain("later"), Contains("is waiting for a node") && Contains("it needs 12 CPUs") &&
                                   Contains("wait for other claims to end"));
  CHECK_THAT(explain("unclaimed"), Contains(R"(there is no ResourceClaim "unclaimed")"));
}

TEST_CASE("explain passes on why the driver refused a claim", "[api]") {
  Cluster cluster;
  cluster.Create(PodWith("bad", {.parameters = R"({"cores": "hole"})"}));
  cluster.AwaitEvent("bad", "FailedPrepareDynamicResources");
  CHECK_THAT(RunAsPlugin(cluster.rig(), {"explain", "bad", "-n", cluster.name()}),
             Contains("hole") && Contains("Fix:   waiting will not help"));
}

}  // namespace
}  // namespace dra_cpu::cluster
