// NUMA nodes. Firmware makes some overlap and leaves some CPUs out; each CPU still gets one node.
#include <algorithm>
#include <map>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "topology/readers.h"

namespace dra_cpu::sysfs {
namespace {

using CpusByNode = std::map<int, CpuSet>;

CpuSet Unplaced(const Machine& machine, const CpusByNode& nodes) {
  CpuSet unplaced = machine.online;
  for (const auto& [id, cpus] : nodes) unplaced -= cpus;
  return unplaced;
}

// A CPU that several nodes list stays with the lowest, as in lscpu. Returns the nodes that lose
// any.
CpuSet RemoveOverlaps(CpusByNode& nodes) {
  CpuSet seen;
  CpuSet overlapping;
  for (auto& [id, cpus] : nodes) {
    if (cpus.Intersects(seen)) overlapping.Add(id);
    cpus -= seen;
    seen |= cpus;
  }
  return overlapping;
}

// A CPU that no node lists goes where its cpuN/nodeM link says, even if that node has no folder.
void FollowLinks(const Tree& tree, const Machine& machine, CpusByNode& nodes) {
  for (const int cpu : Unplaced(machine, nodes)) {
    const CpuSet links = ListNumbered(tree.Cpu(cpu), "node");
    if (!links.empty()) nodes[links.front()].Add(cpu);
  }
}

// A CPU still without a node joins its closest neighbour that has one.
void JoinNeighbours(const Machine& machine, CpusByNode& nodes) {
  CpuSet unplaced = Unplaced(machine, nodes);
  if (unplaced.empty()) return;
  const auto join_within = [&](const CpuSet& group) {
    if (!group.Intersects(unplaced) || unplaced.Contains(group)) return;
    const auto node = std::ranges::find_if(
        nodes, [&](const auto& entry) { return entry.second.Intersects(group); });
    node->second |= group & unplaced;
    unplaced -= group;
  };
  std::ranges::for_each(machine.cores, join_within);
  std::ranges::for_each(machine.l3_groups, join_within);
  std::ranges::for_each(machine.sockets, join_within, &Socket::cpus);
  join_within(machine.online);
  if (!unplaced.empty()) nodes[nodes.empty() ? 0 : nodes.begin()->first] = unplaced;
}

std::optional<uint64_t> TotalMemory(const std::string& meminfo) {
  const std::optional<int64_t> kib = NumberAfter("MemTotal:", Read(meminfo).value_or(""));
  if (!kib || *kib < 0) return std::nullopt;
  return static_cast<uint64_t>(*kib) * 1024;
}

std::map<uint64_t, uint64_t> ReadHugePages(const std::string& dir) {
  std::map<uint64_t, uint64_t> pages;
  for (const std::string& name : List(dir)) {
    const std::optional<int64_t> kib = NumberAfter("hugepages-", name.substr(0, name.rfind("kB")));
    const int count = ReadInt(absl::StrCat(dir, "/", name, "/nr_hugepages")).value_or(0);
    if (kib > 0 && count > 0) pages[static_cast<uint64_t>(*kib) * 1024] = count;
  }
  return pages;
}

bool HasMemory(const Tree& tree, const CpuSet& listed, const NumaNode& node) {
  if (node.memory_bytes) return *node.memory_bytes > 0;
  if (listed.empty()) return true;
  // has_memory can name an offline node, from which nothing can be allocated.
  if (!listed.Contains(node.id)) return false;
  const CpuSet with_memory = ReadHint(tree.nodes, {{"has_memory"}, {"has_normal_memory"}});
  return with_memory.empty() ? node.eligible() : with_memory.Contains(node.id);
}

NodeKind KindOf(const NumaNode& node, bool has_memory) {
  if (node.eligible()) return has_memory ? NodeKind::kCpuMemory : NodeKind::kCpuOnly;
  return has_memory ? NodeKind::kDeviceMemory : NodeKind::kEmpty;
}

// The file has a column for each online node, in order. Where folders are missing, the columns
// match the nodes that CPUs link to as well, or they cannot be told apart.
std::map<int, int> ReadDistances(const std::string& path, const CpuSet& listed, const CpuSet& all) {
  const std::vector<std::string> columns =
      absl::StrSplit(Read(path).value_or(""), ' ', absl::SkipEmpty());
  const CpuSet& ids = std::ssize(columns) == listed.size() ? listed : all;
  if (std::ssize(columns) != ids.size()) return {};
  std::map<int, int> distances;
  auto column = columns.begin();
  for (const int id : ids) {
    if (!absl::SimpleAtoi(*column++, &distances[id])) return {};
  }
  return distances;
}

}  // namespace

std::string MemoryFingerprint(const Tree& tree) {
  std::string fingerprint;
  const auto add_huge_pages = [&](const std::string& dir) {
    for (const auto& [bytes, count] : ReadHugePages(dir + "/hugepages"))
      absl::StrAppend(&fingerprint, bytes, "x", count, ",");
  };
  const CpuSet nodes = ListNumbered(tree.nodes, "node");
  for (const int id : nodes) {
    const uint64_t gib = TotalMemory(tree.Node(id) + "/meminfo").value_or(0) >> 30;
    absl::StrAppend(&fingerprint, ";", gib, ":");
    add_huge_pages(tree.Node(id));
  }
  if (nodes.empty()) add_huge_pages(tree.sys + "/kernel/mm");
  return fingerprint;
}

absl::Status ReadNumaNodes(const Tree& tree, Machine& machine) {
  const CpuSet listed = ListNumbered(tree.nodes, "node");
  CpusByNode nodes;
  for (const int id : listed) {
    const absl::StatusOr<CpuSet> cpus =
        ReadSet(tree.Node(id), {{"cpulist"}, {"cpumap", SetFile::kMask}});
    if (!cpus.ok()) return cpus.status();
    nodes[id] = *cpus & machine.online;
  }
  const CpuSet overlapping = RemoveOverlaps(nodes);
  FollowLinks(tree, machine, nodes);
  JoinNeighbours(machine, nodes);

  CpuSet all;
  for (const auto& [id, cpus] : nodes) all.Add(id);
  const bool without_numa = listed.empty() && nodes.size() == 1;
  for (auto& [id, cpus] : nodes) {
    NumaNode node{.id = id, .cpus = std::move(cpus)};
    node.memory_bytes = TotalMemory((without_numa ? tree.proc : tree.Node(id)) + "/meminfo");
    node.huge_pages =
        ReadHugePages((without_numa ? tree.sys + "/kernel/mm" : tree.Node(id)) + "/hugepages");
    node.kind = KindOf(node, HasMemory(tree, listed, node));
    node.distances = ReadDistances(tree.Node(id) + "/distance", listed, all);
    if (node.kind == NodeKind::kDeviceMemory) {
      node.evidence = overlapping.Contains(id) ? "it lists only the CPUs of lower nodes"
                                               : "no GPU or dax device names it";
    }
    machine.numa_nodes.push_back(std::move(node));
  }
  return absl::OkStatus();
}

}  // namespace dra_cpu::sysfs
