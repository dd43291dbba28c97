#include "tests/topology/trees.h"
#include "topology/numa.h"

namespace dra_cpu::testing {
namespace {

TEST_CASE("A kernel without NUMA gives node 0") {
  const Host host;
  host.Remove("node");
  host.Put("/proc/meminfo", "MemTotal:   2048 kB");
  const Machine machine = host.Read();
  REQUIRE(ListsOf(machine.numa_nodes) == Lists{"0-7"});
  CHECK(machine.numa_nodes[0].memory_bytes == 2048 * 1024);
  CHECK(MemoryNodesOf(machine, {7}) == CpuSet{0});
}

TEST_CASE("A CPU that several nodes list goes to the lowest") {
  const Host host;
  host.PutNode(1, "2-7", 1024);
  host.PutNode(2, "0-7", 1024);
  const Machine machine = host.Read();
  REQUIRE(ListsOf(machine.numa_nodes) == Lists{"0-3", "4-7", ""});
  CHECK_THAT(machine.numa_nodes[2].evidence, Catch::Contains("lower nodes"));
}

TEST_CASE("CPUs of an offline node follow their links, and use another node's memory") {
  const Host host;
  host.Remove("node/node0");
  for (const int cpu : Cpus("0-3"))
    host.Link(absl::StrFormat("cpu/cpu%d/node0", cpu), "node/node0");
  const Machine machine = host.Read();
  REQUIRE(ListsOf(machine.numa_nodes) == Lists{"0-3", "4-7"});
  CHECK(machine.numa_nodes[0].kind == NodeKind::kCpuOnly);
  CHECK(machine.numa_nodes[1].distances == std::map<int, int>{{0, 32}, {1, 10}});
  CHECK(MemoryNodesOf(machine, {0}) == CpuSet{1});
}

TEST_CASE("A CPU in no node and with no link joins its closest neighbour") {
  const Host host;
  host.PutNode(0, "0", 1024);
  host.PutNode(1, "7", 1024);
  CHECK(ListsOf(host.Read().numa_nodes) == Lists{"0-3", "4-7"});
  host.PutNode(0, "", 1024);
  CHECK(ListsOf(host.Read().numa_nodes) == Lists{"", "0-7"});
  host.PutNode(1, "", 1024);
  CHECK(ListsOf(host.Read().numa_nodes) == Lists{"0-7", ""});
}

TEST_CASE("Nodes have four kinds, and sparse ids keep their distances") {
  const Host host;
  host.PutNode(1, "4-7", 0);
  host.PutNode(8, "", 1024);
  host.PutNode(250, "", 0);
  host.Put("node/node1/distance", "32 10 17 11");
  if (GENERATE(false, true)) {
    for (const char* id : {"0", "1", "8", "250"})
      host.Put(absl::StrFormat("node/node%s/meminfo", id), "?");
    host.Put("node/has_memory", "0,8");
  }
  const Machine machine = host.Read();
  Lists kinds;
  for (const NumaNode& node : machine.numa_nodes) kinds.emplace_back(Name(node.kind));
  CHECK(kinds == Lists{"cpu-memory", "cpu-only", "device-memory", "empty"});
  CHECK(EligibleNodes(machine) == CpuSet{0, 1});
  CHECK(DeviceMemoryNodes(machine) == CpuSet{8});
  CHECK(NodesOf(machine, Cpus("3-4")) == CpuSet{0, 1});
  CHECK(MemoryNodesOf(machine, Cpus("3-4")) == CpuSet{0, 8});
  CHECK(MemoryNodesOf(host.Read({{8, MemorySource::kGpu}}), {4}) == CpuSet{0});
}

TEST_CASE("With no word on memory, a node with CPUs is taken to have some") {
  const Host host;
  host.Remove("node/node1/meminfo");
  host.Remove("node/has_memory");
  const NumaNode node = host.Read().numa_nodes.at(1);
  CHECK(node.kind == NodeKind::kCpuMemory);
  CHECK_FALSE(node.memory_bytes);
}

TEST_CASE("A dax device tells what its node's memory is, while kmem has it") {
  const auto [parent, source] = GENERATE(table<std::string, std::string>({
      {"LNXSYSTM:00/ACPI0012:00/ndbus0/region0", "pmem"},
      {"platform/ACPI0017:00/root0/decoder0.0/region0/dax_region0", "cxl"},
      {"platform/ACPI0017:00/root0/nvdimm-bridge0/ndbus1/region1", "pmem"},
      {"platform/hmem.0", "soft-reserved"},
      {"platform/other", "unknown"},
  }));
  const Host host;
  const std::string device = "/sys/devices/" + parent + "/dax0.0";
  host.PutNode(2, "", 1024);
  host.Put(device + "/target_node", "2");
  host.Link("/sys/bus/dax/devices/dax0.0", device);
  CHECK(host.Read().numa_nodes.at(2).memory_source == MemorySource::kUnknown);

  host.Link("/sys/bus/dax/drivers/kmem/dax0.0", device);
  const NumaNode node = host.Read().numa_nodes.at(2);
  CHECK(Name(node.memory_source) == source);
  CHECK(ParseMemorySource(source) == node.memory_source);
  CHECK_THAT(node.evidence, Catch::Contains("dax0.0"));

  host.Put(device + "/target_node", "1");
  CHECK(host.Read().numa_nodes.at(1).memory_source == MemorySource::kNone);
}

SCENARIO("GPU memory is told by evidence") {
  const Host host;
  const std::string status = "/proc/driver/nvidia/gpus/0008:01:00.0/numa_status";
  const auto source = [&](const MemoryOverrides& overrides = {}) {
    return host.Read(overrides).numa_nodes.at(2).memory_source;
  };
  host.PutNode(2, "", 0);
  host.Put(status, "Node:      2\nStatus:    online");
  host.Put("node/has_generic_initiator", "2");
  host.Put("node/has_normal_memory", "0-1");
  const std::string before = HotplugFingerprint(host.root());
  CHECK(source({{2, MemorySource::kGpu}}) == MemorySource::kNone);

  WHEN("the memory comes online") {
    host.PutNode(2, "", 1024);
    host.Put("node/has_memory", "0-2");
    CHECK(HotplugFingerprint(host.root()) != before);
    CHECK(source() == MemorySource::kGpu);
    CHECK(source({{2, MemorySource::kCxl}}) == MemorySource::kCxl);

    THEN("the GPU's own CPUs break a tie in distance") {
      host.Put("node/node2/distance", "80 80 10");
      CHECK(NearestEligibleNodes(host.Read(), 2) == CpuSet{0, 1});
      host.Put("/sys/bus/pci/devices/0008:01:00.0/local_cpus", "f0");
      CHECK(NearestEligibleNodes(host.Read(), 2) == CpuSet{1});
    }
    THEN("an unreadable numa_status means unknown, unless iomem names NVIDIA") {
      host.Remove(status);
      host.Put(status + "/reading-a-folder-fails", "");
      CHECK(source() == MemorySource::kUnknown);
      host.Put("/proc/iomem", "00000000-00000000 : System RAM (NVIDIA)");
      CHECK(source() == MemorySource::kGpu);
      host.Put("node/has_normal_memory", "0-2");
      CHECK(source() == MemorySource::kUnknown);
    }
  }
}

}  // namespace
}  // namespace dra_cpu::testing
