#include "driver/publish/slices/devices.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "driver/publish/slices/pool.h"
#include "tests/test_node/test_node.h"

namespace dra_cpu::testing {
namespace {

slices::Devices IdleDevices(const Machine& machine, const Config& config = {},
                            const slices::Features& features = {}) {
  return slices::MakeDevices({.layout = Must(ledger::MakeLayout(machine, config))}, features);
}

std::vector<std::string> NamesOf(const std::vector<Json>& devices) {
  std::vector<std::string> names;
  names.reserve(devices.size());
  for (const Json& device : devices) names.push_back(device["name"]);
  return names;
}

const Json& RootsOf(const Json& device) {
  return At(device, "attributes", "resource.kubernetes.io/pcieRoot");
}

TEST_CASE("Every level is published, widest first, with the budgets apart") {
  const slices::Devices devices = IdleDevices(MakeMachine(kTwoSockets));
  CHECK(NamesOf(devices.cpus) == std::vector<std::string>{"cpudevmachine", "cpudevsocket000",
                                                          "cpudevsocket001", "cpudevnuma000",
                                                          "cpudevnuma001", "cpudevnuma002",
                                                          "cpudevnuma003"});
  CHECK(NamesOf(devices.budgets) == std::vector<std::string>{"budgetmachine", "budgetgroup000",
                                                             "budgetgroup001", "budgetanchor"});
  CHECK(devices.cpus[3] == R"({
    "name": "cpudevnuma000", "allowMultipleAllocations": true,
    "attributes": {
      "dra.cpu/level": {"string": "numa"}, "dra.cpu/socketID": {"int": 0},
      "dra.cpu/numaNode": {"int": 0}, "resource.kubernetes.io/numaNode": {"int": 0},
      "dra.cpu/numaNodeID": {"int": 0}, "dra.net/numaNode": {"int": 0},
      "dra.cpu/numCPUs": {"int": 3}, "dra.cpu/smtEnabled": {"bool": true},
      "dra.cpu/threadsPerCore": {"int": 2}, "dra.cpu/budgetGroup": {"int": 0},
      "dra.cpu/cpusPerL3": {"int": 4}, "dra.cpu/numPerformanceCPUs": {"int": 3},
      "dra.cpu/numIsolatedCPUs": {"int": 0}, "dra.cpu/cpuMask0": {"string": "000F"}},
    "capacity": {"dra.cpu/cpu": {"value": "3",
      "requestPolicy": {"default": "1", "validRange": {"min": "1", "step": "1"}}},
      "dra.cpu/memory": {"value": "16Gi",
        "requestPolicy": {"default": "0", "validRange": {"min": "0"}}},
      "dra.cpu/hugepages2Mi": {"value": "0", "requestPolicy": {"default": "0"}},
      "dra.cpu/hugepages1Gi": {"value": "0", "requestPolicy": {"default": "0"}}}})"_json);
  CHECK_FALSE(devices.cpus[0]["attributes"].contains("dra.cpu/socketID"));
  CHECK_FALSE(devices.cpus[1]["attributes"].contains("dra.cpu/numaNode"));
  CHECK(devices.budgets[0]["capacity"]["dra.cpu/cpu"]["value"] == "15");
  CHECK(devices.budgets[1]["capacity"]["dra.cpu/cpu"]["value"] == "7");
}

TEST_CASE("The request policy stays valid as capacity falls") {
  const auto [reserved, whole_cores, capacity] = GENERATE(table<std::string, bool, std::string>({
      {"4-7", false, R"({"value": "0", "requestPolicy": {"default": "1"}})"},
      {"4-6", false, R"({"value": "1", "requestPolicy": {"default": "1", "validValues": ["1"]}})"},
      {"4,6", true, R"({"value": "0", "requestPolicy": {"default": "2"}})"},
      {"4", true, R"({"value": "2", "requestPolicy": {"default": "2", "validValues": ["2"]}})"},
      {"", true, R"({"value": "4",
         "requestPolicy": {"default": "2", "validRange": {"min": "2", "step": "2"}}})"},
  }));
  const slices::Devices devices = IdleDevices(
      MakeMachine(kTwoSockets), {.reserved_cpus = Cpus(reserved), .whole_cores = whole_cores});
  CHECK(devices.cpus[4]["capacity"]["dra.cpu/cpu"] == Json::parse(capacity));
}

TEST_CASE("A NUMA node that spans sockets has no socket, and joins their budgets") {
  Machine machine = MakeMachine({.sockets = 3, .cores_per_l3 = 2});
  machine.numa_nodes[0].cpus |= machine.numa_nodes[2].cpus;
  machine.numa_nodes.pop_back();
  const slices::Devices devices = IdleDevices(machine);
  CHECK(devices.cpus[4]["attributes"]["dra.cpu/socketID"]["int"] == -1);
  CHECK(devices.cpus[3]["attributes"]["dra.cpu/budgetGroup"]["int"] == 0);
  REQUIRE(devices.budgets.size() == 4);
  CHECK(devices.budgets[1]["capacity"]["dra.cpu/cpu"]["value"] == "3");
  CHECK(devices.budgets[2]["name"] == "budgetgroup001");
}

TEST_CASE("PCIe roots are listed once each, and only for sockets with CPUs to grant") {
  Machine machine = MakeMachine({.sockets = 3});
  machine.sockets[0].pcie_roots = {"pci0000:00", "pci0000:40"};
  machine.sockets[1].pcie_roots = {"pci0000:40"};
  machine.sockets[2].pcie_roots = {"pci0000:c0"};
  const Config config{.reserved_cpus = machine.sockets[2].cpus};

  const slices::Devices lists = IdleDevices(machine, config, {.list_attributes = true});
  CHECK(RootsOf(lists.cpus[0]) == R"({"strings": ["pci0000:00", "pci0000:40"]})"_json);
  CHECK(RootsOf(lists.cpus[3]).is_null());
  CHECK(RootsOf(lists.cpus[2]) == R"({"string": "pci0000:40"})"_json);
  CHECK(lists.notes.empty());

  const slices::Devices plain = IdleDevices(machine, config);
  CHECK(RootsOf(plain.cpus[1]).is_null());
  CHECK(RootsOf(plain.cpus[2]) == R"({"string": "pci0000:40"})"_json);
  CHECK(plain.notes.size() == 1);
}

TEST_CASE("Masks are cut into words of 256 CPUs") {
  const slices::Devices devices = IdleDevices(MakeMachine({.sockets = 3, .cores_per_l3 = 100}));
  const Json& attributes = devices.cpus[3]["attributes"];  // CPUs 200-299.
  CHECK(attributes["dra.cpu/cpuMask0"]["string"] == std::string(14, 'F') + std::string(50, '0'));
  CHECK(attributes["dra.cpu/cpuMask1"]["string"] == std::string(11, 'F'));
}

TEST_CASE("Every slice starts with a device as wide as the machine") {
  const std::vector<Json> pool =
      slices::MakeSlices(IdleDevices(MakeMachine({.sockets = 70, .cores_per_l3 = 2})), "node");
  std::vector<Json> firsts;
  size_t devices = 0;
  for (const Json& slice : pool) {
    firsts.push_back(slice["spec"]["devices"][0]);
    CHECK(firsts.back()["capacity"]["dra.cpu/cpu"]["value"] ==
          (firsts.size() == 1 ? "139" : "278"));
    devices += slice["spec"]["devices"].size();
  }
  CHECK(NamesOf(firsts) == std::vector<std::string>{"cpudevmachine", "budgetanchor001",
                                                    "budgetanchor002", "budgetanchor003"});
  CHECK(devices == 141 + 72 + 3);
}

TEST_CASE("The 32 CPU-less nodes of a GB200 show only in the machine device's attributes") {
  const Machine plain = MakeMachine({.sockets = 2, .cores_per_l3 = 72});
  Machine gb200 = plain;
  for (int id = 2; id < 34; ++id) {
    gb200.numa_nodes.push_back({.id = id,
                                .memory_bytes = id % 8 == 2 ? uint64_t{184} << 30 : 0,
                                .kind = id % 8 == 2 ? NodeKind::kDeviceMemory : NodeKind::kEmpty});
  }
  CHECK(Must(ledger::MakeLayout(gb200, {}))->allocator.groups().size() == 1 + 2 + 2);
  std::vector<Json> expected = IdleDevices(plain).cpus;
  Json& attributes = expected[0]["attributes"];
  CHECK(attributes["dra.cpu/eligibleNUMANodes"]["string"] == "0-1");
  CHECK(attributes["dra.cpu/deviceMemoryNUMANodes"]["string"] == "");
  attributes["dra.cpu/deviceMemoryNUMANodes"]["string"] = "2,10,18,26";
  attributes["dra.cpu/deviceMemoryBytes"]["int"] = int64_t{736} << 30;
  CHECK(IdleDevices(gb200).cpus == expected);

  INFO("without a machine device");
  const Config one_level{.levels = {allocator::Level::kNuma}};
  CHECK(TextAt(IdleDevices(gb200, one_level).cpus.back(), "attributes",
               "dra.cpu/deviceMemoryNUMANodes", "string") == "2,10,18,26");
}

TEST_CASE("A list of NUMA nodes that no attribute can hold is left out, and not cut short") {
  Machine machine = MakeMachine({});
  for (int id = 100; id < 132; id += 2)
    machine.numa_nodes.push_back({.id = id, .memory_bytes = 1, .kind = NodeKind::kDeviceMemory});
  const auto listed = [&] {
    return TextAt(IdleDevices(machine).cpus[0], "attributes", "dra.cpu/deviceMemoryNUMANodes",
                  "string");
  };
  CHECK(listed().size() == 63);
  machine.numa_nodes.push_back({.id = 200, .memory_bytes = 1, .kind = NodeKind::kDeviceMemory});
  CHECK(listed().empty());
  const slices::Devices devices = IdleDevices(machine);
  CHECK(IntegerAt(devices.cpus[0], "attributes", "dra.cpu/deviceMemoryBytes", "int") == 17);
  REQUIRE(devices.notes.size() == 1);
  CHECK_THAT(*devices.notes.begin(), Catch::Contains("deviceMemoryNUMANodes is left out"));
}

TEST_CASE("A pool of isolated CPUs alone is noted") {
  Machine machine = MakeMachine(kTwoSockets);
  machine.isolated = Cpus("2-15");
  CHECK(IdleDevices(machine, {.reserved_cpus = {0}}).notes.empty());
  const std::set<std::string> notes = IdleDevices(machine, {.reserved_cpus = {0, 1}}).notes;
  REQUIRE(notes.size() == 1);
  CHECK_THAT(*notes.begin(), Catch::Contains("isolated CPUs 2,") && Catch::Contains("sharedCPUs"));
}

TEST_CASE("Slices keep to the API's limits on any machine") {
  const int sockets = GENERATE(2, 20);
  const int roots_per_socket = GENERATE(4, 30);
  Machine machine = MakeMachine({sockets, 4, 3, 16, 2});  // 384 CPUs a socket.
  for (Socket& socket : machine.sockets) {
    for (int i = 0; i < roots_per_socket; ++i) {
      socket.pcie_roots.push_back(absl::StrFormat("pci%04x:%02x", socket.id, i));
    }
  }
  const std::vector<Json> pool = slices::MakeSlices(
      IdleDevices(machine, {}, {.list_attributes = true}), std::string(253, 'n'));

  std::set<std::string> names;
  for (const Json& slice : pool) {
    CHECK(names.insert(slice["metadata"]["name"]).first->size() <= 253);
    CHECK(slice["spec"]["pool"]["resourceSliceCount"] == pool.size());
    CHECK(slice["spec"]["devices"].size() <= 64);
    for (const Json& device : slice["spec"]["devices"]) {
      size_t values = 0;
      size_t longest = 0;
      for (const Json& attribute : device["attributes"]) {
        values += attribute.front().size();
        longest = std::max(longest, TextAt(attribute, "string").size());
      }
      CHECK(device["attributes"].size() + device["capacity"].size() <= 32);
      CHECK(values <= 48);
      CHECK(longest <= 64);
      if (TextAt(device, "name").starts_with("cpudevnuma")) {
        CHECK_THAT(Dump(device), Catch::Contains("cpuMask"));
      }
    }
  }
  CHECK(names.size() == pool.size());
}

TEST_CASE("The node-allocatable mapping is only published on request, and never for budgets") {
  const Machine machine = MakeMachine({});
  CHECK_FALSE(IdleDevices(machine).cpus[0].contains("nodeAllocatableResources"));
  const slices::Devices devices = IdleDevices(machine, {}, {.node_allocatable_mapping = true});
  CHECK(devices.cpus[0]["nodeAllocatableResources"] ==
        R"({"cpu": {"mapping": {"capacityKey": "dra.cpu/cpu", "capacityMultiplier": "1"}}})"_json);
  CHECK_FALSE(devices.budgets[0].contains("nodeAllocatableResources"));
}

}  // namespace
}  // namespace dra_cpu::testing
