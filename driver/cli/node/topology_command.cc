#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "driver/base/status.h"
#include "driver/cli/commands.h"
#include "driver/cli/print/wrap.h"
#include "driver/config/config.h"
#include "topology/numa.h"

namespace dra_cpu::cli {
namespace {

Json CpulistsOf(const std::vector<CpuSet>& groups) {
  Json lists = Json::array();
  for (const CpuSet& group : groups) lists.push_back(group.ToString());
  return lists;
}

Json NumaNodeDocument(const NumaNode& node) {
  const bool has_source = node.memory_source != MemorySource::kNone;
  Json distances = Json::object();
  for (const auto& [id, distance] : node.distances) distances[std::to_string(id)] = distance;
  return {{"id", node.id},
          {"cpus", node.cpus.ToString()},
          {"memoryBytes", node.memory_bytes ? Json(*node.memory_bytes) : Json()},
          {"kind", Name(node.kind)},
          {"eligible", node.eligible()},
          {"memorySource", has_source ? Json(Name(node.memory_source)) : Json()},
          {"evidence", has_source ? Json(node.evidence) : Json()},
          {"distances", distances}};
}

Json MachineDocument(const Machine& machine) {
  Json document = {
      {"online", machine.online.ToString()},        {"offline", machine.offline.ToString()},
      {"isolated", machine.isolated.ToString()},    {"threadsPerCore", ThreadsPerCore(machine)},
      {"cores", CpulistsOf(machine.cores)},         {"l3Groups", CpulistsOf(machine.l3_groups)},
      {"coreTypes", CpulistsOf(machine.core_types)}};
  std::vector<Socket> sockets = machine.sockets;
  std::ranges::sort(sockets, {}, [](const Socket& socket) { return socket.cpus.front(); });
  for (const Socket& socket : sockets) {
    document["sockets"].push_back(socket.cpus.ToString());
    document["socketDetails"].push_back(
        {{"id", socket.id}, {"cpus", socket.cpus.ToString()}, {"pcieRoots", socket.pcie_roots}});
  }
  for (const NumaNode& node : machine.numa_nodes) {
    document["numaNodes"].push_back(NumaNodeDocument(node));
  }
  return document;
}

std::string MemoryText(const NumaNode& node) {
  constexpr double kMiB = 1 << 20;
  if (!node.memory_bytes) return "?";
  const double mib = static_cast<double>(*node.memory_bytes) / kMiB;
  if (mib == 0) return "-";
  return mib < 1024 ? absl::StrFormat("%.0f MiB", mib) : absl::StrFormat("%.1f GiB", mib / 1024);
}

Rows MachineSummary(const Machine& machine) {
  Rows rows = {{"Online CPUs:",
                absl::StrFormat("%d (%s)", machine.online.size(), machine.online.ToString())}};
  if (!machine.offline.empty()) rows.push_back({"Offline CPUs:", machine.offline.ToString()});
  if (!machine.isolated.empty()) rows.push_back({"Isolated CPUs:", machine.isolated.ToString()});
  rows.push_back({"Cores:", absl::StrCat(machine.cores.size())});
  rows.push_back({"Threads per core:", absl::StrCat(ThreadsPerCore(machine))});
  rows.push_back({"L3 groups:", absl::StrCat(machine.l3_groups.size())});
  if (machine.core_types.size() > 1) {
    const Json types = CpulistsOf(machine.core_types);
    rows.push_back({"Core types:", absl::StrJoin(types.get<std::vector<std::string>>(), ", then ") +
                                       " (fastest first)"});
  }
  return rows;
}

Rows SocketRows(const Machine& machine) {
  Rows rows = {{"SOCKET", "NODES", "CPUS", "PCIE ROOTS"}};
  for (const Socket& socket : machine.sockets) {
    rows.push_back({absl::StrCat(socket.id), NodesOf(machine, socket.cpus).ToString(),
                    socket.cpus.ToString(),
                    socket.pcie_roots.empty() ? "-" : absl::StrJoin(socket.pcie_roots, " ")});
  }
  return rows;
}

// Empty nodes share one row, since a GB200 has 28.
Rows NumaNodeRows(const Machine& machine) {
  Rows rows = {{"NODE", "KIND", "ELIGIBLE", "MEMORY", "CPUS"}};
  CpuSet empty;
  for (const NumaNode& node : machine.numa_nodes) {
    if (node.kind == NodeKind::kEmpty) {
      empty.Add(node.id);
      continue;
    }
    rows.push_back({absl::StrCat(node.id), std::string(Name(node.kind)),
                    node.eligible() ? "yes" : "no", MemoryText(node),
                    node.eligible() ? node.cpus.ToString() : "-"});
  }
  if (!empty.empty()) rows.push_back({empty.ToString(), "empty", "no", "-", "-"});
  return rows;
}

Rows DeviceMemoryRows(const Machine& machine) {
  Rows rows = {{"NODE", "MEMORY SOURCE", "NEAR NODES", "EVIDENCE"}};
  for (const NumaNode& node : machine.numa_nodes) {
    if (node.kind != NodeKind::kDeviceMemory) continue;
    rows.push_back({absl::StrCat(node.id), std::string(Name(node.memory_source)),
                    NearestEligibleNodes(machine, node.id).ToString(), node.evidence});
  }
  return rows;
}

void PrintMachine(std::ostream& out, const Machine& machine, const MemoryOverrides& overrides) {
  PrintTable(out, FitToScreen(MachineSummary(machine)));
  for (const Rows& rows : {SocketRows(machine), NumaNodeRows(machine), DeviceMemoryRows(machine)}) {
    if (rows.size() > 1) PrintTable(out << '\n', FitToScreen(rows));
  }
  CpuSet idle;
  for (const auto& [id, source] : overrides) idle.Add(id);
  idle -= DeviceMemoryNodes(machine);
  if (idle.empty()) return;
  out << "\nmemoryNodes applies to device-memory nodes only, so not to " << idle.ToString()
      << ".\n";
}

}  // namespace

absl::Status TopologyCommand(const Arguments& arguments, std::ostream& out) {
  ASSIGN_OR_RETURN(const Config config, LoadConfig(arguments.config));
  ASSIGN_OR_RETURN(const Machine machine,
                   ReadMachine(arguments.paths.host_root, config.memory_nodes));
  Print(out, arguments.format, MachineDocument(machine),
        [&] { PrintMachine(out, machine, config.memory_nodes); });
  return absl::OkStatus();
}

}  // namespace dra_cpu::cli
