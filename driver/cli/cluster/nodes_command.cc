#include <algorithm>
#include <map>

#include "driver/base/status.h"
#include "driver/cli/commands.h"
#include "driver/cli/print/wrap.h"
#include "driver/cluster/fleet.h"

namespace dra_cpu::cli {
namespace {

using cluster::DaemonState;

constexpr char kTotalRow[] = "(total)";

const char* DaemonStateName(DaemonState state) {
  if (state == DaemonState::kReady) return "ready";
  if (state == DaemonState::kNotReady) return "not ready";
  return state == DaemonState::kNoPod ? "no pod" : "unknown";
}

Json ClassesDocument(const std::vector<cluster::ClassRoom>& rooms) {
  Json classes = Json::array();
  for (const cluster::ClassRoom& room : rooms) {
    classes.push_back({{"name", room.name},
                       {"level", room.level},
                       {"total", room.total},
                       {"free", room.free},
                       {"largest", room.largest}});
  }
  return classes;
}

bool HasDeviceMemory(const cluster::NodeRoom& node) {
  return node.device_memory_bytes > 0 || !node.device_memory_nodes.empty();
}

Json FleetDocument(const cluster::Fleet& fleet) {
  Json nodes = Json::array();
  for (const auto& [node, daemon] : fleet.nodes) {
    Json numa_nodes = Json::array();
    for (const cluster::NumaRoom& room : node.numa_nodes) {
      numa_nodes.push_back({{"id", room.id},
                            {"total", room.total},
                            {"free", room.free},
                            {"largest", room.largest},
                            {"memory", room.memory.ToJson()},
                            {"freeMemory", room.free_memory.ToJson()}});
    }
    nodes.push_back({{"name", node.name},
                     {"complete", node.complete},
                     {"daemon", DaemonStateName(daemon)},
                     {"classes", ClassesDocument(node.classes)},
                     {"numaNodes", numa_nodes}});
    if (HasDeviceMemory(node)) {
      nodes.back()["deviceMemory"] = {{"numaNodes", node.device_memory_nodes},
                                      {"bytes", node.device_memory_bytes}};
    }
  }
  return {{"nodes", nodes}, {"total", ClassesDocument(fleet.totals)}, {"notChecked", fleet.gaps}};
}

std::string NoteOn(const cluster::FleetNode& node) {
  if (node.daemon == DaemonState::kNotReady) return "(daemon not ready)";
  if (node.daemon == DaemonState::kNoPod) return "(no daemon pod)";
  return node.room.complete ? "" : "(slices incomplete)";
}

template <typename Room>
std::vector<std::string> RoomRow(const std::string& node, const std::string& part,
                                 const Room& room) {
  return {node, part, std::to_string(room.total), std::to_string(room.free),
          std::to_string(room.largest)};
}

std::vector<std::string> NumaRow(const std::string& node, const std::string& id,
                                 const cluster::NumaRoom& room) {
  std::vector<std::string> row = RoomRow(node, id, room);
  for (size_t i = 0; i < room.memory.bytes.size(); ++i)
    row.push_back(FreeOfTotal(room.free_memory.bytes[i], room.memory.bytes[i]));
  return row;
}

// A node's CPUs over all its classes, with the largest claim that fits at each level.
struct Overview {
  int64_t total = 0;
  int64_t free = 0;
  std::map<std::string, int64_t> largest;
};

Overview OverviewOf(const std::vector<cluster::ClassRoom>& classes) {
  Overview overview;
  for (const cluster::ClassRoom& room : classes) {
    overview.total = std::max(overview.total, room.total);
    overview.free = std::max(overview.free, room.free);
    overview.largest[room.level] = std::max(overview.largest[room.level], room.largest);
  }
  return overview;
}

std::vector<std::string> OverviewRow(const std::string& name, const Overview& overview) {
  const auto cell = [](bool known, int64_t count) { return known ? std::to_string(count) : "-"; };
  std::vector<std::string> row = {name, cell(!overview.largest.empty(), overview.total),
                                  cell(!overview.largest.empty(), overview.free)};
  for (const char* level : {"numa", "socket", "machine"}) {
    const auto largest = overview.largest.find(level);
    row.push_back(largest == overview.largest.end() ? "-" : std::to_string(largest->second));
  }
  return row;
}

Rows RowsByNode(const cluster::Fleet& fleet) {
  Rows rows = {{"NODE", "TOTAL", "FREE", "LARGEST-NUMA", "LARGEST-SOCKET", "LARGEST-MACHINE"}};
  Overview sum = {.largest = OverviewOf(fleet.totals).largest};
  for (const cluster::FleetNode& node : fleet.nodes) {
    const Overview overview = OverviewOf(node.room.classes);
    rows.emplace_back(OverviewRow(node.room.name, overview)).push_back(NoteOn(node));
    if (node.daemon == DaemonState::kNotReady) continue;
    sum.total += overview.total;
    sum.free += overview.free;
  }
  rows.push_back(OverviewRow(kTotalRow, sum));
  return rows;
}

Rows RowsByClass(const cluster::Fleet& fleet) {
  Rows rows = {{"NODE", "CLASS", "TOTAL", "FREE", "LARGEST"}};
  for (const cluster::FleetNode& node : fleet.nodes) {
    const std::string& name = node.room.name;
    if (node.room.classes.empty()) rows.push_back({name, "-", "-", "-", "-", NoteOn(node)});
    for (const cluster::ClassRoom& room : node.room.classes) {
      rows.emplace_back(RoomRow(name, room.name, room)).push_back(NoteOn(node));
    }
  }
  for (const cluster::ClassRoom& room : fleet.totals)
    rows.push_back(RoomRow(kTotalRow, room.name, room));
  return rows;
}

Rows RowsByNumaNode(const cluster::Fleet& fleet) {
  Rows rows = {{"NODE", "NUMA", "TOTAL", "FREE", "LARGEST", "MEMORY", "2MI-PAGES", "1GI-PAGES"}};
  cluster::NumaRoom sum;
  for (const cluster::FleetNode& node : fleet.nodes) {
    const std::string& name = node.room.name;
    if (node.room.numa_nodes.empty()) {
      rows.emplace_back(rows[0].size(), "-").front() = name;
      rows.back().push_back(node.room.classes.empty() ? NoteOn(node) : "(no NUMA level)");
    }
    for (const cluster::NumaRoom& room : node.room.numa_nodes) {
      rows.emplace_back(NumaRow(name, std::to_string(room.id), room)).push_back(NoteOn(node));
      if (node.daemon == DaemonState::kNotReady) continue;
      sum.total += room.total;
      sum.free += room.free;
      sum.memory += room.memory;
      sum.free_memory += room.free_memory;
      sum.largest = std::max(sum.largest, room.largest);
    }
    if (HasDeviceMemory(node.room)) {
      rows.push_back({name, Cell(node.room.device_memory_nodes), "-", "-", "-",
                      DescribeBytes(node.room.device_memory_bytes), "-", "-", "(device memory)"});
    }
  }
  rows.push_back(NumaRow(kTotalRow, "", sum));
  return rows;
}

void PrintFleet(std::ostream& out, const cluster::Fleet& fleet, const Arguments& arguments) {
  if (!fleet.nodes.empty()) {
    PrintTable(out, arguments.by == "numa"    ? RowsByNumaNode(fleet)
                    : arguments.by == "class" ? RowsByClass(fleet)
                                              : RowsByNode(fleet));
  } else if (arguments.selector.empty()) {
    out << "No node publishes CPUs. Check that the dra-cpu DaemonSet is running.\n";
  } else {
    out << "No node matches the selector.\n";
  }
  for (const std::string& gap : fleet.gaps) PrintTable(out, {{"Not checked:", gap}});
}

}  // namespace

absl::Status NodesCommand(const Arguments& arguments, const ClusterAccess& access,
                          std::ostream& out) {
  ASSIGN_OR_RETURN(const cluster::Fleet fleet,
                   cluster::SurveyFleet(*access.reader, arguments.selector));
  Print(out, arguments.format, FleetDocument(fleet), [&] { PrintFleet(out, fleet, arguments); });
  return absl::OkStatus();
}

}  // namespace dra_cpu::cli
