// Whole machines. `run` starts this in a folder with a tree NAME and its expected NAME.json each.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "tests/topology/trees.h"
#include "topology/locality.h"
#include "topology/numa.h"

namespace dra_cpu::testing {
namespace {

// Where nodes overlap, a CPU counts for the lowest; other CPUs may be in no expected node.
void CheckNodes(const Machine& machine, const nlohmann::json& expected) {
  CpuSet seen;
  for (const nlohmann::json& want : expected) {
    const auto node = std::ranges::find(machine.numa_nodes, want["id"].get<int>(), &NumaNode::id);
    REQUIRE(node != machine.numa_nodes.end());
    const CpuSet listed = Cpus(want["cpus"].get<std::string>());
    CHECK(node->cpus == listed - seen);
    CHECK(node->memory_bytes == want["memoryBytes"].get<uint64_t>());
    if (!listed.Intersects(seen)) CHECK(Name(node->kind) == want["kind"].get<std::string>());
    seen |= listed;
  }
  if (seen == machine.online) CHECK(machine.numa_nodes.size() == expected.size());
}

TEST_CASE("Every capture matches its expected topology") {
  int machines = 0;
  for (const auto& entry : std::filesystem::directory_iterator(".")) {
    if (entry.path().extension() != ".json") continue;
    ++machines;
    INFO(entry.path());
    const nlohmann::json expected = nlohmann::json::parse(ReadText(entry.path()));
    const Machine machine = ReadChecked(entry.path().stem());
    CHECK(machine.online.ToString() == expected["online"].get<std::string>());
    CHECK_THAT(ListsOf(machine.sockets), Catch::UnorderedEquals(expected["sockets"].get<Lists>()));
    CHECK(ListsOf(machine.cores) == expected["cores"].get<Lists>());
    CheckNodes(machine, expected["numaNodes"]);
  }
  CHECK(machines >= 17);
}

TEST_CASE("Device memory is told apart") {
  using Sources = std::map<std::string, std::string>;
  const auto [name, expected] = GENERATE(table<std::string, Sources>({
      {"synthetic-gb200", {{"gpu", "2,10,18,26"}}},
      {"power9-v100", {{"gpu", "250-255"}}},
      {"qemu-hbm-nvdimm", {{"soft-reserved", "4"}, {"pmem", "6,8-9"}}},
      {"xeon-memoryless", {{"unknown", "5-6,8-9"}, {"pmem", "7,10"}}},
      {"xeon-snc-pmem", {{"unknown", "4-7"}}},
  }));
  Sources sources;
  for (const NumaNode& node : ReadChecked(name).numa_nodes) {
    if (node.memory_source == MemorySource::kNone) continue;
    std::string& ids = sources[std::string(Name(node.memory_source))];
    ids = (Cpus(ids) | CpuSet{node.id}).ToString();
  }
  CHECK(sources == expected);
}

TEST_CASE("Caches and core types") {
  const Machine spark = ReadChecked("dgx-spark-gb10");
  CHECK(ListsOf(spark.l3_groups) == Lists{"0-9", "10-19"});
  CHECK(ListsOf(spark.core_types) == Lists{"5-9,15-19", "0-4,10-14"});
  CHECK(ListsOf(ReadChecked("intel-hybrid").core_types) == Lists{"0-7", "8-15"});
  CHECK(ReadChecked("synthetic-epyc-768").l3_groups.size() == 24);
}

TEST_CASE("Nodes without CPUs or memory lean on the right neighbour") {
  CHECK(CpusNearNode(ReadChecked("synthetic-gb200"), 18) == Cpus("72-143"));
  CHECK(CpusNearNode(ReadChecked("power9-v100"), 250) == Cpus("88-103"));
  CHECK(MemoryNodesOf(ReadChecked("xeon-memoryless"), Cpus("0,2")) == CpuSet{5, 8});
  CHECK(NodesOf(ReadChecked("xeon-offline-node0"), {4}) == CpuSet{0});
}

TEST_CASE("PCIe roots and devices") {
  const Machine xeon = ReadChecked("xeon-pci-dax");
  CHECK(xeon.sockets.at(1).pcie_roots == Lists{"pci0000:7f", "pci0000:80", "pci0000:ff"});
  CHECK(Must(LocateDevice("xeon-pci-dax", xeon, "0000:00:02.0")).cpus == Cpus("0-3"));
  CHECK(ReadChecked("synthetic-epyc-768").sockets.at(0).pcie_roots ==
        Lists{"pci0000:00", "pci0000:20", "pci0000:40", "pci0000:60"});
  const Machine guest = ReadChecked("kvm-wide-pci-domain");
  CHECK(Must(LocateDevice("kvm-wide-pci-domain", guest, "10000:00:04.0")).pcie_root ==
        "pci10000:00");
}

}  // namespace
}  // namespace dra_cpu::testing
