#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "tests/cluster/native/model_node.h"

namespace dra_cpu::e2e {
namespace {

using Catch::Contains;
using testing::Must;
using Charges = std::map<std::string, int>;

// Another driver's GPU, on NUMA node 2 of the model node.
constexpr char kGpuObjects[] = R"({"apiVersion": "v1", "kind": "List", "items": [
  {"apiVersion": "resource.k8s.io/v1", "kind": "DeviceClass", "metadata": {"name": "gpu"},
   "spec": {"selectors": [{"cel": {"expression": "device.driver == 'gpu.example.com'"}}]}},
  {"apiVersion": "resource.k8s.io/v1", "kind": "ResourceSlice", "metadata": {"name": "gpu"},
   "spec": {"driver": "gpu.example.com", "nodeName": "model-node",
            "pool": {"name": "model-node", "generation": 1, "resourceSliceCount": 1},
            "devices": [{"name": "gpu0",
                         "attributes": {"resource.kubernetes.io/numaNode": {"int": 2}}}]}}]})";

// Returns once the API server has come to apply the budget policy, or to skip it.
void SetPolicyInForce(const Namespace& space, bool in_force) {
  const char* scope = in_force ? "null" : R"({"objectSelector": {"matchLabels": {"no": "claim"}}})";
  space.Kubectl({"patch", "mutatingadmissionpolicybinding/budget.dra.cpu", "--type=merge",
                 absl::StrFormat(R"(--patch={"spec": {"matchResources": %s}})", scope)});
  Await("the policy to follow", [&] {
    const Output stored = space.TryKubectl(
        {"create", "--dry-run=server", "--output=json", "--filename=-"}, Dump(ToJson(Claim{})));
    return absl::StrContains(stored.Checked(), "dra-cpu-budget") == in_force;
  });
}

TEST_CASE("Claims of every shape pass the budget policy, and are prepared", "[api]") {
  Cluster cluster;
  ModelNode node(cluster.rig(), kSixteenCpus);
  node.AwaitReady();
  {
    INFO("a GPU and CPUs, under a constraint that names no request");
    cluster.Defer([&] { cluster.Kubectl({"delete", "deviceclass/gpu"}); });
    cluster.Apply(JsonOf(kGpuObjects));
    const Claim claim{
        .name = "gpu",
        .requests = {{.name = "gpu", .device_class = "gpu", .cpus = 0}, {.cpus = 4}},
        .patch = R"({"constraints": [{"matchAttribute": "resource.kubernetes.io/numaNode"}]})"};
    cluster.Create(claim);
    const Json allocated = Schedule(cluster, "gpu");
    CHECK(Consumed(allocated) ==
          Charges{{"budgetmachine", 4}, {"budgetgroup001", 4}, {"cpudevnuma002", 4}});
    CHECK(Must(node.Prepare(allocated)) == testing::Cpus("8-11"));

    INFO("applied again, which changes nothing");
    cluster.Create(claim);
    CHECK(At(cluster.Get({"resourceclaim/gpu"}), "spec") == At(allocated, "spec"));
  }
  {
    INFO("no capacity given");
    cluster.Create(Claim{.name = "bare", .requests = {{.cpus = 0, .numa_node = 0}}});
    const Json allocated = Schedule(cluster, "bare");
    CHECK(Consumed(allocated) ==
          Charges{{"budgetmachine", 1}, {"budgetgroup000", 1}, {"cpudevnuma000", 1}});
    CHECK(Must(node.Prepare(allocated)).size() == 1);
  }
  {
    INFO("firstAvailable, which is not charged");
    cluster.Create(Claim{.name = "either", .patch = R"({"requests": [
      {"name": "cpus", "firstAvailable": [
        {"name": "near", "deviceClassName": "numa.dra.cpu",
         "capacity": {"requests": {"dra.cpu/cpu": 5}}},
        {"name": "wide", "deviceClassName": "socket.dra.cpu",
         "capacity": {"requests": {"dra.cpu/cpu": 5}}}]}]})"});
    const Json allocated = Schedule(cluster, "either");
    CHECK(Consumed(allocated) == Charges{{"cpudevsocket000", 5}});
    CHECK(Must(node.Prepare(allocated)).size() == 5);
  }
  {
    INFO("a claim that is older than the policy, and stays uncharged through updates");
    cluster.Defer([&] { SetPolicyInForce(cluster, true); });
    SetPolicyInForce(cluster, false);
    cluster.Create(Claim{.name = "old", .requests = {{.cpus = 2, .numa_node = 3}}});
    SetPolicyInForce(cluster, true);
    cluster.Kubectl({"label", "resourceclaim/old", "updated=true"});
    const Json allocated = Schedule(cluster, "old");
    CHECK(Consumed(allocated) == Charges{{"cpudevnuma003", 2}});
    CHECK(Must(node.Prepare(allocated)).size() == 2);
  }
}

TEST_CASE("A class of the user's own is charged as the level that its name ends in", "[api]") {
  const auto request_names = [](const std::string& device_class) {
    const Claim claim{.requests = {{.device_class = device_class}}};
    const Json stored = JsonOf(
        Rig::Current().Kubectl({"create", "--dry-run=server", "--output=json", "--filename=-"},
                               {.input = Dump(ToJson(claim))}));
    Words names;
    for (const Json& request : At(stored, "spec", "devices", "requests")) {
      names.push_back(TextAt(request, "name"));
    }
    return names;
  };
  // A lone NUMA or socket request comes first, which is cheapest for the scheduler.
  const Words both = {"cpus", "dra-cpu-budget-machine-0", "dra-cpu-budget-group-0"};
  CHECK(request_names("fast.numa.dra.cpu") == both);
  CHECK(request_names("fast.socket.dra.cpu") == both);
  CHECK(request_names("fast.machine.dra.cpu") == Words{"dra-cpu-budget-machine-0", "cpus"});
  CHECK(request_names("mynuma.dra.cpu") == Words{"cpus"});
}

TEST_CASE("A claim that an earlier policy charged can be applied again", "[api]") {
  Cluster cluster;
  const Request charge{.name = "dra-cpu-budget-machine-0",
                       .device_class = "machine-budget.dra.cpu"};
  const Request own{.name = "own", .device_class = "fast.numa.dra.cpu"};
  const Request wide{.device_class = kMachineClass};
  for (const std::vector<Request>& written : {std::vector{wide}, std::vector{wide, own}}) {
    Claim charged{.name = "of-" + std::to_string(written.size()), .requests = written};
    charged.requests.insert(charged.requests.begin(), charge);
    cluster.Create(charged);
    CHECK_NOTHROW(cluster.Create(Claim{.name = charged.name, .requests = written}));
  }
}

TEST_CASE("A claim of eight requests is scheduled, and the next is turned away", "[api]") {
  Cluster cluster;
  ModelNode node(cluster.rig(), kSixteenCpus);
  node.AwaitReady();
  Claim claim{.name = "eight", .requests = {}};
  for (int i = 0; i < 8; ++i) claim.requests.push_back({.name = "r" + std::to_string(i)});
  cluster.Create(claim);
  CHECK(Consumed(Schedule(cluster, "eight")).at("budgetmachine") == 8);

  claim.name = "too-many";
  cluster.Create(claim);
  cluster.Create(ModelPod(claim.name));
  // A search that ran into the scheduler's timeout would say so instead.
  CHECK_THAT(cluster.AwaitEvent(claim.name, "FailedScheduling"),
             Contains("cannot allocate all claims"));
}

TEST_CASE("A claim or template with no requests is admitted", "[api]") {
  const Rig rig = Rig::Current();
  Json objects = {{"apiVersion", "v1"}, {"kind", "List"}};
  for (const char* spec : {"{}", R"({"devices": {}})", R"({"devices": {"requests": []}})"}) {
    Json object = ToJson(Claim{});
    object["spec"] = JsonOf(spec);
    objects["items"].push_back(object);
    object["kind"] = "ResourceClaimTemplate";
    object["spec"] = {{"spec", JsonOf(spec)}};
    objects["items"].push_back(object);
  }
  CHECK_NOTHROW(
      rig.Kubectl({"create", "--dry-run=server", "--filename=-"}, {.input = Dump(objects)}));
}

TEST_CASE("A count is refused with advice where it could crash the scheduler", "[api]") {
  const Claim claim{.requests = {{.patch = R"({"count": 2})"}}};
  const Output output = Rig::Current().Exec(
      {"kubectl", "create", "--dry-run=server", "--filename=-"}, {.input = Dump(ToJson(claim))});
  if (Rig::Current().KubernetesMinor() == 34) {
    CHECK_THAT(output.err, Contains("Ask for more CPUs with capacity.requests"));
  } else {
    CHECK_NOTHROW(output.Checked());
  }
}

TEST_CASE("Charges carry a request's tolerations, and leave the user's constraints", "[api]") {
  Cluster cluster;
  const Claim claim{
      .requests = {{.cpus = 3, .patch = R"({"tolerations": [{"key": "a", "value": "b"},
        {"key": "c", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 5}]})"}},
      .patch = R"({"constraints": [
        {"matchAttribute": "a.example/stale", "requests": ["dra-cpu-budget-group-0"]},
        {"distinctAttribute": "a.example/own"},
        {"matchAttribute": "a.example/stale", "requests": ["dra-cpu-budget-group-1"]}]})"};
  cluster.Create(claim);
  const Json devices = At(cluster.Get({"resourceclaim/cpus"}), "spec", "devices");
  const Json& requests = At(devices, "requests");
  REQUIRE(requests.size() == 3);
  for (const Json& charge : {requests[1], requests[2]}) {
    CHECK(At(charge, "exactly", "tolerations") == At(requests[0], "exactly", "tolerations"));
    CHECK(At(charge, "exactly", "capacity") == At(requests[0], "exactly", "capacity"));
  }
  CHECK(At(devices, "constraints") == JsonOf(R"([
    {"distinctAttribute": "a.example/own", "requests": ["cpus"]},
    {"matchAttribute": "dra.cpu/budgetGroup", "requests": ["cpus", "dra-cpu-budget-group-0"]}])"));
  cluster.Create(claim);
  CHECK(At(cluster.Get({"resourceclaim/cpus"}), "spec", "devices") == devices);
}

}  // namespace
}  // namespace dra_cpu::e2e
