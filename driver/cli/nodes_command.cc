#include <algorithm>

#include "driver/api/connect.h"
#include "driver/base/status.h"
#include "driver/cli/cluster_capacity.h"
#include "driver/cli/commands.h"

namespace dra_cpu::cli {
namespace {

Json NodesDocument(const std::vector<NodeRoom>& nodes) {
  Json list = Json::array();
  for (const NodeRoom& node : nodes) {
    Json classes = Json::array();
    for (const ClassRoom& room : node.classes) {
      classes.push_back({{"name", room.name},
                         {"level", room.level},
                         {"total", room.total},
                         {"free", room.free},
                         {"largest", room.largest}});
    }
    list.push_back({{"name", node.name}, {"complete", node.complete}, {"classes", classes}});
  }
  return {{"nodes", list}};
}

void PrintNodeRooms(std::ostream& out, const std::vector<NodeRoom>& nodes) {
  if (nodes.empty()) {
    out << "No node publishes CPUs. Check that the dra-cpu DaemonSet is running.\n";
    return;
  }
  std::vector<std::vector<std::string>> rows = {{"NODE", "CLASS", "TOTAL", "FREE", "LARGEST"}};
  for (const NodeRoom& node : nodes) {
    const std::string note = node.complete ? "" : "(slices incomplete)";
    if (node.classes.empty()) rows.push_back({node.name, "-", "-", "-", "-", note});
    for (const ClassRoom& room : node.classes) {
      rows.push_back({node.name, room.name, std::to_string(room.total), std::to_string(room.free),
                      std::to_string(room.largest), note});
    }
  }
  PrintTable(out, rows);
}

}  // namespace

absl::Status NodesCommand(const Arguments& arguments, std::ostream& out) {
  ASSIGN_OR_RETURN(
      const api::Connection connection,
      api::Connect({.kubeconfig = arguments.kubeconfig, .context = arguments.context}));
  ASSIGN_OR_RETURN(const ClusterObjects cluster, ListClusterObjects(*connection.client));
  if (std::ranges::none_of(cluster.classes,
                           [](const Json& c) { return LevelOfClass(c).has_value(); })) {
    return absl::NotFoundError("the cluster has no DeviceClass of dra.cpu; install the Helm chart");
  }
  const std::vector<NodeRoom> nodes = RoomByNode(cluster);
  Print(out, arguments.format, NodesDocument(nodes), [&] { PrintNodeRooms(out, nodes); });
  return absl::OkStatus();
}

}  // namespace dra_cpu::cli
