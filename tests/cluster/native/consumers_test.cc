// Replays of the claims that other projects write for dra-driver-cpu, with the checks that they
// make. Neither project runs here.
#include "absl/strings/str_cat.h"
#include "driver/base/names.h"
#include "tests/cluster/native/model_node.h"

namespace dra_cpu::e2e {
namespace {

using testing::Cpus;
using testing::Must;

// Slurm-bridge refuses a slice unless every device in it passes these.
void CheckAsSlurmBridge(const Json& device) {
  INFO(Dump(device));
  const Json& attributes = At(device, "attributes");
  CHECK(IntegerAt(attributes, "dra.cpu/socketID", "int").value_or(-1) >= 0);
  CHECK(At(attributes, "dra.cpu/smtEnabled", "bool").is_boolean());
  CHECK(TextAt(attributes, "dra.cpu/smtLayout", "string") == "0-15>1");
  CHECK(IsTrueAt(device, "allowMultipleAllocations"));
  const CpuSet cpus = Cpus(TextAt(attributes, "dra.cpu/cpuIDs", "string"));
  CHECK_FALSE(cpus.empty());
  CHECK(At(device, "capacity", kCpuCapacity) == Json{{"value", std::to_string(cpus.size())}});
}

// Slurm-bridge is a scheduler: it creates the claim, and writes the allocation itself.
Json AllocateAsSlurmBridge(const Cluster& cluster, const std::string& level,
                           const std::map<int, CpuSet>& cpus_by_device) {
  Json claim = ToJson(Claim{.name = "job", .requests = {}});
  Json& spec = claim["spec"]["devices"];
  Json allocated;
  for (const auto& [id, cpus] : cpus_by_device) {
    const std::string name = absl::StrCat("cpu-", level, "-", id);
    const Json amount = {{kCpuCapacity, std::to_string(cpus.size())}};
    Json exactly = {{"deviceClassName", "dra.cpu"}, {"count", 1}};
    exactly["capacity"]["requests"] = amount;
    exactly["selectors"][0]["cel"]["expression"] = absl::StrCat(
        "device.attributes['dra.cpu'].", level == "socket" ? "socketID" : "numaNodeID", " == ", id);
    spec["requests"].push_back({{"name", name}, {"exactly", exactly}});

    Json config = {{"requests", Words{name}}, {"opaque", {{"driver", kDriverName}}}};
    config["opaque"]["parameters"] = {{"apiVersion", "v1alpha1"},
                                      {"cpuConfig", {{"cpuset", cpus.ToString()}}}};
    spec["config"].push_back(config);
    config["source"] = "FromClaim";
    allocated["config"].push_back(config);
    allocated["results"].push_back(
        {{"request", name},
         {"driver", kDriverName},
         {"pool", kModelNodeName},
         {"device", absl::StrCat("cpudev", level, "00", id)},
         {"shareID", absl::StrCat("00000000-0000-4000-8000-00000000000", id)},
         {"consumedCapacity", amount}});
  }
  cluster.Apply(claim);
  Json patch;
  patch["status"]["allocation"]["devices"] = allocated;
  return JsonOf(cluster.Kubectl({"patch", "resourceclaim/job", "--subresource=status",
                                 "--type=merge", "--output=json", "--patch=" + Dump(patch)}));
}

TEST_CASE("Slurm-bridge accepts the slices, and gets the CPUs that it names", "[api]") {
  const auto [group_by, level, devices, cpus_by_device] =
      GENERATE(table<std::string, std::string, size_t, std::map<int, CpuSet>>(
          {{"numanode", "numa", 4, {{1, {6, 7}}, {3, {12, 15}}}},
           {"socket", "socket", 2, {{0, {6, 7}}, {1, {12, 15}}}}}));
  Cluster cluster;
  ModelNode node(cluster.rig(), kSixteenCpus, "allocator: external\ngroupBy: " + group_by);
  node.AwaitReady();
  const Json slices = node.Slices();
  REQUIRE(slices.size() == 1);
  CHECK(At(slices[0], "spec", "devices").size() == devices);
  for (const Json& device : At(slices[0], "spec", "devices")) CheckAsSlurmBridge(device);
  CHECK(At(cluster.Get({"deviceclass/dra.cpu"}), "spec", "config").is_null());

  CHECK(Must(node.Prepare(AllocateAsSlurmBridge(cluster, level, cpus_by_device))) ==
        Cpus("6-7,12,15"));
  cluster.Kubectl(
      {"wait", "resourceclaim/job", "--for=jsonpath={.status.devices[0].data.cpus}=6-7"});
  CHECK(node.Slices() == slices);

  INFO("the class selects these devices, as the scheduler shows with a claim that is not charged");
  cluster.Create(
      Claim{.name = "probe", .patch = R"({"requests": [{"name": "cpus", "firstAvailable": [
    {"name": "only", "deviceClassName": "dra.cpu", "capacity": {"requests": {"dra.cpu/cpu": 1}}}]}]})"});
  CHECK(Consumed(Schedule(cluster, "probe")).begin()->first == "cpudev" + level + "000");
}

TEST_CASE("KubeVirt's claim spans NUMA nodes under groupBy: socket, and never moves", "[api]") {
  Cluster cluster;
  ModelNode node(cluster.rig(), kSixteenCpus, "groupBy: socket");
  node.AwaitReady();
  cluster.Create(
      Claim{.name = "vm", .requests = {{.name = "cpu", .device_class = "dra.cpu", .cpus = 6}}});
  const Json vm = Schedule(cluster, "vm");
  const CpuSet pinned = Must(node.Prepare(vm));
  CHECK(pinned.size() == 6);
  const int socket = pinned.front() / 8;
  CHECK(Consumed(vm) == std::map<std::string, int>{{"budgetmachine", 6},
                                                   {absl::StrCat("budgetgroup00", socket), 6},
                                                   {absl::StrCat("cpudevsocket00", socket), 6}});

  // A claim that could move would leave room for a request on each of the socket's NUMA nodes.
  std::map<std::string, int> free_cpus;
  for (int id = 0; id < 4; ++id) {
    free_cpus[absl::StrCat("cpudevnuma00", id)] =
        (CpuSet::Range(4 * id, 4 * id + 3) - pinned - CpuSet{0}).size();
  }
  const auto offered = [&] {
    std::map<std::string, int> capacities = node.Capacities();
    std::erase_if(capacities, [&](const auto& entry) { return !free_cpus.contains(entry.first); });
    return capacities;
  };
  CHECK(Settled(free_cpus, offered) == free_cpus);

  INFO("a small claim of that class gets a socket too");
  cluster.Create(Claim{.name = "small", .requests = {{.device_class = "dra.cpu"}}});
  CHECK(Consumed(Schedule(cluster, "small")).rbegin()->first.starts_with("cpudevsocket"));
}

}  // namespace
}  // namespace dra_cpu::e2e
