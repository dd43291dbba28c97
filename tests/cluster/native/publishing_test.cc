#include <thread>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "tests/cluster/native/model_node.h"

namespace dra_cpu::e2e {
namespace {

using Catch::Contains;

Words NumaCapacities(const ModelNode& node) {
  Words capacities;
  for (const Json& slice : node.Slices()) {
    for (const Json& device : At(slice, "spec", "devices")) {
      if (!TextAt(device, "name").starts_with("cpudevnuma")) continue;
      capacities.push_back(TextAt(device, "capacity", kCpuCapacity, "value"));
    }
  }
  return capacities;
}

Words ApiRequestCounts(const ModelNode& node) {
  Words lines = absl::StrSplit(node.Fetch("/metrics"), '\n');
  std::erase_if(lines, [](const auto& line) { return !line.starts_with("dra_cpu_api_requests"); });
  return lines;
}

TEST_CASE("The API server takes devices with no CPU, one CPU and one step", "[api]") {
  const auto [whole_cores, capacities] = GENERATE(
      table<std::string, Words>({{"false", {"0", "1", "2", "4"}}, {"true", {"0", "0", "2", "4"}}}));
  Cluster cluster;
  ModelNode node(cluster.rig(), kSixteenCpus, "reservedCPUs: 1-6,8-9\nwholeCores: " + whole_cores);
  node.AwaitReady();
  CHECK(NumaCapacities(node) == capacities);

  // One CPU is asked for. It comes from the first device that has any, which then is full.
  cluster.Create(Claim{.name = "small"});
  const CpuSet granted = testing::Must(node.Prepare(Schedule(cluster, "small")));
  CHECK(granted == testing::Cpus(whole_cores == "true" ? "10-11" : "7"));
}

TEST_CASE("A machine of 768 CPUs is published, and grants 500 to one claim", "[api]") {
  Cluster cluster;
  ModelNode node(cluster.rig(), {.sockets = 2,
                                 .nodes_per_socket = 4,
                                 .l3_per_node = 3,
                                 .cores_per_l3 = 16,
                                 .threads_per_core = 2});
  node.AwaitReady();
  CHECK(NumaCapacities(node) == Words{"95", "96", "96", "96", "96", "96", "96", "96"});

  cluster.Create(Claim{.name = "wide", .requests = {{.device_class = kMachineClass, .cpus = 500}}});
  const CpuSet granted = testing::Must(node.Prepare(Schedule(cluster, "wide")));
  CHECK(granted.size() == 500);
  cluster.Kubectl({"wait", "resourceclaim/wide",
                   "--for=jsonpath={.status.devices[0].data.mask}=" + granted.ToMask(768)});
}

TEST_CASE("A full device does not block the others of a second slice", "[api]") {
  Cluster cluster;
  ModelNode node(cluster.rig(), {.sockets = 40, .cores_per_l3 = 2});
  node.AwaitReady();
  for (const int numa_node : {22, 30}) {  // The first is the 65th device.
    const std::string name = "on-" + std::to_string(numa_node);
    cluster.Create(Claim{.name = name, .requests = {{.cpus = 2, .numa_node = numa_node}}});
    CHECK(testing::Must(node.Prepare(Schedule(cluster, name))) ==
          CpuSet{2 * numa_node, 2 * numa_node + 1});
  }
}

TEST_CASE("With one level a node fills completely, and its slices stay as they are", "[api]") {
  Cluster cluster;
  ModelNode node(cluster.rig(), kSixteenCpus, "levels: [numa]");
  node.AwaitReady();
  const Json idle = node.Slices();
  CpuSet granted;
  for (const int id : {0, 1, 2, 3}) {  // The first device is full from the start.
    const std::string name = "on-" + std::to_string(id);
    cluster.Create(Claim{.name = name, .requests = {{.cpus = id == 0 ? 3 : 4, .numa_node = id}}});
    granted |= testing::Must(node.Prepare(Schedule(cluster, name)));
  }
  CHECK(granted == testing::Cpus("1-15"));
  CHECK(node.Slices() == idle);
}

TEST_CASE("A Node that is deleted and created again gets its slices back", "[api]") {
  const Rig rig = Rig::Current();
  const ModelNode node(rig, kSixteenCpus);
  node.AwaitReady();

  rig.Kubectl({"delete", "node", kModelNodeName});
  Await("the daemon to miss its Node",
        [&] { return absl::StrContains(node.Fetch("/readyz"), "there is no Node"); });
  const Words owners = {node.Register()};
  const auto read_owners = [&] {
    Words uids;
    for (const Json& slice : node.Slices()) {
      uids.push_back(TextAt(At(slice, "metadata", "ownerReferences").at(0), "uid"));
    }
    return uids;
  };
  CHECK(Settled(owners, read_owners) == owners);
  node.AwaitReady();
}

TEST_CASE("Without consumable capacity, the daemon names the gate and falls quiet", "[api]") {
  const PrivateRig rig({"--control-plane-only", "--gates", "DRAConsumableCapacity=false"});
  const ModelNode node(rig, kSixteenCpus);
  constexpr char kAdvice[] = "turn on the DRAConsumableCapacity feature gate";
  Await("the advice", [&] { return absl::StrContains(node.Fetch("/readyz"), kAdvice); });
  CHECK_THAT(node.Logs(), Contains(kAdvice));

  std::this_thread::sleep_for(seconds(1));  // Its watch reports its own writes.
  const Words requests = ApiRequestCounts(node);
  const std::string log = node.Logs();
  REQUIRE_FALSE(requests.empty());
  std::this_thread::sleep_for(seconds(3));
  CHECK(ApiRequestCounts(node) == requests);
  CHECK(node.Logs() == log);
}

}  // namespace
}  // namespace dra_cpu::e2e
