#include <regex>

#include "tests/cluster/native/model_node.h"
#include "tests/cluster/native/plugin.h"

namespace dra_cpu::e2e {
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
  return TryPlugin(rig, arguments).Checked();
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
    return RunAsPlugin(rig, {"-n", cluster.name(), "explain", pod});
  };
  cluster.Kubectl({"wait", "--for=jsonpath={.status.devices[0].data}", "resourceclaim/held"});
  CHECK_THAT(explain("held"), Contains("CPUs 8-11 on NUMA node 2, for app") &&
                                  Contains("11 of its CPUs are not allocated"));

  cluster.Create(Claim{.name = "later", .requests = {{.device_class = kMachineClass, .cpus = 12}}});
  cluster.Create({ModelPod("later"), ModelPod("unclaimed")});
  CHECK_THAT(explain("later"), Contains("is waiting for a node") && Contains("it needs 12 CPUs") &&
                                   Contains("wait for other claims to end"));
  CHECK_THAT(explain("unclaimed"), Contains(R"(there is no ResourceClaim "unclaimed")"));

  // The rig's own node has a free CPU, but not the pod's label.
  cluster.Create(Claim{.name = "rest", .requests = {{.device_class = kMachineClass, .cpus = 11}}});
  Schedule(cluster, "rest");
  rig.Kubectl({"create", "priorityclass", cluster.name(), "--value=10"});
  cluster.Defer([&] { cluster.Kubectl({"delete", "priorityclass", cluster.name()}); });
  Pod urgent = ModelPod("urgent");
  Json spec = JsonOf(urgent.patch);
  spec["priorityClassName"] = cluster.name();
  urgent.patch = Dump(spec);
  cluster.Delete({"later"});
  cluster.Create(Claim{.name = "urgent"});
  cluster.Create(urgent);
  cluster.AwaitEvent("urgent", "FailedScheduling");
  CHECK_THAT(explain("urgent"), Contains("the most free now is 0 (on model-node)") &&
                                    Contains("/rest (11 on model-node, lower priority)") &&
                                    Contains("does not preempt") &&
                                    Contains("nodeSelector rules out 1 node"));

  // The model node has slices, but no pod of the driver.
  Pod plain = ModelPod("plain");
  plain.shared_claims.clear();
  cluster.Create({plain, Pod{.name = "pooled"}});
  cluster.Kubectl({"wait", "--for=condition=PodScheduled", "pod/plain", "pod/pooled"});
  CHECK_THAT(explain("plain"), Contains("driver is not running there") && !Contains("shared pool"));
  CHECK_THAT(explain("pooled"), Contains("so it gets the shared pool"));
}

TEST_CASE("With the viewer role alone, claims and nodes show the fleet", "[api]") {
  Cluster cluster;
  const Rig& rig = cluster.rig();
  ModelNode node(rig, kSixteenCpus);
  node.AwaitReady();
  cluster.Create(Claim{.name = "held", .requests = {{.device_class = kSocketClass, .cpus = 3}}});
  testing::Must(node.Prepare(Schedule(cluster, "held")));
  cluster.Kubectl({"wait", "--for=jsonpath={.status.devices[0].data}", "resourceclaim/held"});
  cluster.Create(Claim{.name = "later", .requests = {{.cpus = 99}}});
  cluster.Create(Claim{.name = "gpu", .requests = {{.device_class = "gpu", .cpus = 0}}});

  cluster.Kubectl({"create", "clusterrolebinding", cluster.name(), "--clusterrole=dra-cpu-viewer",
                   "--serviceaccount=" + cluster.name() + ":default"});
  cluster.Defer([&] { cluster.Kubectl({"delete", "clusterrolebinding", cluster.name()}); });
  Json config = JsonOf(rig.Kubectl({"config", "view", "--flatten", "--output=json"}));
  config["users"][0]["user"] = {{"token", cluster.Kubectl({"create", "token", "default"})}};
  const testing::TempDir dir;
  const Words as_viewer = {"--kubeconfig", testing::WriteText(dir / "config", Dump(config))};
  const auto view = [&](const Words& arguments) {
    return std::regex_replace(RunAsPlugin(rig, arguments + as_viewer), std::regex(" +"), " ");
  };

  CHECK(view({"claims", "-n", cluster.name()}) ==
        "CLAIM PODS NODE COUNT CPUS STATE\n"
        "held held model-node 3 12-14 Prepared\n"
        "later - - 99 - Pending\n");
  CHECK_THAT(view({"claims", "-A"}), Contains(cluster.name() + " held held"));
  CHECK_THAT(view({"claims", "-n", "default"}), Contains("No CPU claims"));
  CHECK_THAT(view({"explain", "held", "-n", cluster.name()}),
             !Contains("Not checked: cannot") && !Contains("forbidden"));
  CHECK_THAT(view({"nodes", "-l", "model=true", "--by", "numa"}),
             Contains("model-node 2 4 4 4 16.0/16.0Gi - -") && Contains("model-node 3 4 1 4") &&
                 Contains("(total) 15 12 4") && !Contains(kNodeName));
  const int own = cluster.driver().Capacities().at("cpudevmachine");
  CHECK_THAT(view({"nodes", "--by=class"}),
             Contains("(total) machine.dra.cpu " + std::to_string(15 + own)));
  CHECK(view({"nodes", "-l", "model=true"}) ==
        "NODE TOTAL FREE LARGEST-NUMA LARGEST-SOCKET LARGEST-MACHINE\n"
        "model-node 15 12 4 7 12 (no daemon pod)\n"
        "(total) 15 12 4 7 12\n");

  const Output checkup = TryPlugin(rig, Words{"doctor", "-o", "json"} + as_viewer);
  CHECK(checkup.status == 1);
  CHECK_THAT(checkup.out, Contains("create on pods/exec") && !Contains("cannot list"));

  INFO("a daemon that is down, and whose slices the kubelet has removed");
  cluster.driver().UpgradeWithoutWaiting({"image.tag=absent", "maxSurge=0"});
  Await("its row", [&] {
    rig.Kubectl(
        {"delete", "resourceslices", std::string("--field-selector=spec.nodeName=") + kNodeName});
    return view({"nodes"}).find("test-node - - - - - (daemon not ready)") != std::string::npos;
  });
  CHECK_THAT(view({"nodes"}), Contains("(total) 15 12"));
  cluster.driver().Upgrade({});
}

TEST_CASE("explain passes on why the driver refused a claim", "[api]") {
  Cluster cluster;
  // The admission policy leaves this limit to the daemon.
  cluster.Create(PodWith("bad", {.parameters = R"({"cpuset": "0-16384"})"}));
  cluster.AwaitEvent("bad", "FailedPrepareDynamicResources");
  CHECK_THAT(RunAsPlugin(cluster.rig(), {"explain", "bad", "-n", cluster.name()}),
             Contains("limit of 16384 CPUs") && Contains("Fix:   waiting will not help"));
}

}  // namespace
}  // namespace dra_cpu::e2e
