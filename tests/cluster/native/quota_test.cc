#include "absl/strings/match.h"
#include "tests/cluster/native/model_node.h"

namespace dra_cpu::e2e {
namespace {

using Catch::Contains;

Output CreateDryRun(const Namespace& space, const Json& claim) {
  return space.TryKubectl({"create", "--dry-run=server", "--output=json", "--filename=-"},
                          Dump(claim));
}

// The CPUs that a claim's meter shows once it is admitted.
int64_t Metered(const Namespace& space, const Json& claim) {
  const Json stored = JsonOf(CreateDryRun(space, claim).Checked());
  const Json& ways = At(At(stored, "spec", "devices", "requests").front(), "firstAvailable");
  if (ways.empty() || TextAt(ways.back(), "deviceClassName") != "exclusive-cpus") return 0;
  return IntegerAt(ways.back(), "count").value_or(0);
}

void EnableQuota(Cluster& cluster, const Words& more_values = {}) {
  cluster.driver().Upgrade(Words{"quota.enabled=true"} + more_values);
  Await("the meter", [&] {
    return absl::StrContains(CreateDryRun(cluster, ToJson(Claim{})).out, "exclusive-cpus");
  });
}

// A node for ModelPod() that has one GPU, and no CPU devices.
constexpr char kGpuNode[] = R"({"apiVersion": "v1", "kind": "List", "items": [
  {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "gpu-node", "labels": {"model": "true"}},
   "spec": {"taints": [{"key": "model", "effect": "NoSchedule"}]}, "status": {"capacity": {"pods": 9}}},
  {"apiVersion": "resource.k8s.io/v1", "kind": "DeviceClass", "metadata": {"name": "gpu"},
   "spec": {"selectors": [{"cel": {"expression": "device.driver == 'gpu.example.com'"}}]}},
  {"apiVersion": "resource.k8s.io/v1", "kind": "ResourceSlice", "metadata": {"name": "gpu"},
   "spec": {"driver": "gpu.example.com", "nodeName": "gpu-node", "devices": [{"name": "gpu0"}],
            "pool": {"name": "gpu-node", "generation": 1, "resourceSliceCount": 1}}}]})";

// One request, whose last alternative is 8 CPUs.
Claim GpuOrElseCpus(const std::string& name, int gpu_alternatives = 1) {
  Json ways;
  for (int i = 0; i < gpu_alternatives; ++i) {
    ways.push_back({{"name", "gpu" + std::to_string(i)}, {"deviceClassName", "gpu"}});
  }
  ways.push_back(JsonOf(R"({"name": "cpus", "deviceClassName": "numa.dra.cpu",
                            "capacity": {"requests": {"dra.cpu/cpu": "8"}}})"));
  Json devices;
  devices["requests"][0] = {{"name", "either"}, {"firstAvailable", ways}};
  return {.name = name, .patch = Dump(devices)};
}

// Someone else's policy, which sets every CPU request of the claim "tripled" to three CPUs.
Json PolicyNamed(const std::string& name) {
  const std::string version = Rig::Current().KubernetesMinor() < 36 ? "v1beta1" : "v1";
  Json list = JsonOf(R"json({"apiVersion": "v1", "kind": "List", "items": [
    {"kind": "MutatingAdmissionPolicy", "spec": {"reinvocationPolicy": "Never",
      "matchConstraints": {"resourceRules": [{"apiGroups": ["resource.k8s.io"], "apiVersions": ["v1"],
        "operations": ["CREATE"], "resources": ["resourceclaims"]}]},
      "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression":
        "object.spec.devices.requests.transformList(i, r, r.name == 'tripled', JSONPatch{op: 'add', path: '/spec/devices/requests/' + string(i) + '/exactly/capacity/requests/dra.cpu~1cpu', value: '3'})"}}]}},
    {"kind": "MutatingAdmissionPolicyBinding"}]})json");
  for (Json& object : list["items"]) {
    object["apiVersion"] = "admissionregistration.k8s.io/" + version;
    object["metadata"]["name"] = name;
  }
  list["items"][1]["spec"]["policyName"] = name;
  return list;
}

TEST_CASE("The meter counts a claim's CPUs, whatever its author writes or other policies change",
          "[api]") {
  Cluster cluster;
  EnableQuota(cluster);
  const auto metered = [&](const std::vector<Request>& requests) {
    return Metered(cluster, ToJson(Claim{.requests = requests}));
  };
  for (const char* device_class :
       {kDriverName, kNumaClass, kSocketClass, kMachineClass, "own.numa.dra.cpu"}) {
    CHECK(metered({{.device_class = device_class, .cpus = 143}}) == 143);
  }
  CHECK(metered({{.cpus = 0}}) == 1);
  CHECK(metered({{.device_class = "gpu", .cpus = 0}}) == 0);
  CHECK(metered({{.cpus = 2},
                 {.name = "part",
                  .patch = R"({"capacity": {"requests": {"dra.cpu/cpu": "1001m"}}})"}}) == 4);
  CHECK(Metered(cluster, ToJson(Claim{.patch = R"({"requests": [{"name": "cpus", "firstAvailable": [
    {"name": "a", "deviceClassName": "numa.dra.cpu"},
    {"name": "b", "deviceClassName": "socket.dra.cpu", "capacity": {"requests": {"dra.cpu/cpu": 9}}}]}]})"})) ==
        9);

  const Request budget{.name = "dra-cpu-budget-machine-0",
                       .device_class = "machine-budget.dra.cpu"};
  Request hoard = budget;
  hoard.cpus = 50;
  CHECK(metered({budget, {.cpus = 20}}) == 20);
  CHECK(metered({hoard, {}}) == 1);  // It is set to what it stands for.
  hoard.name = "dra-cpu-budget-machine-9";
  CHECK(metered({hoard, {}}) == 50);
  CHECK(metered({{.name = budget.name, .cpus = 20}}) == 20);
  CHECK(metered({{.cpus = 20},
                 {.name = "dra-cpu-budget-meter", .device_class = "exclusive-cpus", .cpus = 0}}) ==
        20);

  for (const std::string name : {"a-before.example.com", "z-after.example.com"}) {
    CAPTURE(name);
    cluster.Defer(
        [&, name] { cluster.TryKubectl({"delete", "--filename=-"}, Dump(PolicyNamed(name))); });
    cluster.Apply(PolicyNamed(name));
    CHECK(Settled(int64_t{3}, [&] { return metered({{.name = "tripled"}}); }) == 3);
    for (const int asked : {1, 8}) {
      const Json claim = ToJson(Claim{.requests = {{.name = "tripled", .cpus = asked}}});
      CHECK(Metered(cluster, claim) == 3);
      const Json stored = JsonOf(CreateDryRun(cluster, claim).Checked());
      const auto is_three = [](const Json& request) {
        return TextAt(request, "exactly", "capacity", "requests", "dra.cpu/cpu") == "3";
      };
      CHECK(std::ranges::count_if(At(stored, "spec", "devices", "requests"), is_three) == 3);
    }
    cluster.TryKubectl({"delete", "--filename=-"}, Dump(PolicyNamed(name))).Checked();
    REQUIRE(Settled(int64_t{1}, [&] { return metered({{.name = "tripled"}}); }) == 1);
  }

  INFO("without the policy that adds the meter, a CPU claim is refused");
  cluster.Kubectl({"delete", "mutatingadmissionpolicybinding/budget.dra.cpu"});
  Await("the refusal", [&] {
    return absl::StrContains(CreateDryRun(cluster, ToJson(Claim{})).err, "are not counted towards");
  });
  cluster.driver().Upgrade({});
  Await("the budgets", [&] {
    return absl::StrContains(CreateDryRun(cluster, ToJson(Claim{})).out, "dra-cpu-budget");
  });
}

TEST_CASE("A claim with no room for the meter is told so", "[api]") {
  Cluster cluster;
  EnableQuota(cluster, {});
  Claim many{.requests = {}};
  for (int i = 0; i < 31; ++i) many.requests.push_back({.name = "r" + std::to_string(i)});
  CHECK(Metered(cluster, ToJson(many)) == 31);
  many.requests.push_back({});
  const Claim counted{
      .requests = {
          {}, {.name = "gpus", .device_class = "gpu", .cpus = 0, .patch = R"({"count": 31})"}}};
  for (const Claim& claim : {many, counted}) {
    CHECK_THAT(CreateDryRun(cluster, ToJson(claim)).err,
               Contains("dra-cpu-budget-meter") && Contains("at most 31"));
  }
  CHECK(Metered(cluster, ToJson(GpuOrElseCpus("seven", 6))) == 8);
  CHECK_THAT(CreateDryRun(cluster, ToJson(GpuOrElseCpus("eight", 7))).err,
             Contains("dra-cpu-budget-meter") && Contains("at most 7"));
}

TEST_CASE("A claim for a GPU or else CPUs is counted, and can go to a node without this driver",
          "[api]") {
  Cluster cluster;
  EnableQuota(cluster, {});
  cluster.Defer([&] { cluster.TryKubectl({"delete", "--filename=-"}, kGpuNode); });
  cluster.TryKubectl({"create", "--filename=-"}, kGpuNode).Checked();
  cluster.Kubectl(
      {"create", "quota", "cpus", "--hard=exclusive-cpus.deviceclass.resource.k8s.io/devices=16"});
  cluster.Kubectl({"wait", "--for=jsonpath={.status.used}", "quota/cpus"});

  cluster.Create(GpuOrElseCpus("first"));
  const Json allocated = Schedule(cluster, "first");
  const Json& results = At(allocated, "status", "allocation", "devices", "results");
  REQUIRE(results.size() == 1);
  CHECK(TextAt(results[0], "device") == "gpu0");
  CHECK_NOTHROW(cluster.Create(GpuOrElseCpus("first")));

  INFO("with the GPU taken, the scheduler comes to the meter, which does not fit either");
  cluster.Create(GpuOrElseCpus("second"));
  cluster.Create(ModelPod("second"));
  CHECK_THAT(cluster.AwaitEvent("second", "FailedScheduling"),
             Contains("cannot allocate all claims"));
  CHECK_THAT(CreateDryRun(cluster, ToJson(GpuOrElseCpus("third"))).err, Contains("exceeded quota"));
}

TEST_CASE("A ResourceQuota caps exclusive CPUs, and metered claims still fill a node", "[api]") {
  const std::string levels = GENERATE("", "numa");
  CAPTURE(levels);
  Cluster cluster;
  EnableQuota(cluster, levels.empty() ? Words() : Words{"budgets.enabled=false"});
  ModelNode node(cluster.rig(), {.cores_per_l3 = 16}, "levels: " + levels);
  node.AwaitReady();
  cluster.Kubectl(
      {"create", "quota", "cpus", "--hard=exclusive-cpus.deviceclass.resource.k8s.io/devices=15"});
  cluster.Kubectl({"wait", "--for=jsonpath={.status.used}", "quota/cpus"});

  const char* device_class = levels.empty() ? kMachineClass : kNumaClass;
  for (const auto& [name, cpus] : {std::pair("first", 11), std::pair("rest", 4)}) {
    const Claim claim{.name = name,
                      .requests = {{.device_class = device_class, .cpus = cpus}},
                      .patch = R"({"constraints": [{"matchAttribute": "dra.cpu/numCPUs"}]})"};
    cluster.Create(claim);
    CHECK(testing::Must(node.Prepare(Schedule(cluster, name))).size() == cpus);
    CHECK_NOTHROW(cluster.Create(claim));
  }
  CHECK_THAT(CreateDryRun(cluster, ToJson(Claim{})).err, Contains("exceeded quota"));
}

}  // namespace
}  // namespace dra_cpu::e2e
