#include "driver/cluster/fleet.h"

#include <algorithm>
#include <map>
#include <utility>

#include "driver/base/status.h"
#include "driver/cluster/listing.h"

namespace dra_cpu::cluster {
namespace {

std::vector<ClassRoom> TotalsOf(const std::vector<FleetNode>& nodes) {
  std::map<std::string, ClassRoom> by_class;
  for (const FleetNode& node : nodes) {
    if (node.daemon == DaemonState::kNotReady) continue;
    for (const ClassRoom& room : node.room.classes) {
      ClassRoom& sum =
          by_class.try_emplace(room.name, ClassRoom{room.name, room.level}).first->second;
      sum.total += room.total;
      sum.free += room.free;
      sum.largest = std::max(sum.largest, room.largest);
    }
  }
  std::vector<ClassRoom> totals;
  totals.reserve(by_class.size());
  for (auto& [name, sum] : by_class) totals.push_back(std::move(sum));
  return totals;
}

}  // namespace

absl::StatusOr<Fleet> SurveyFleet(api::Reader& client, const std::string& selector) {
  ASSIGN_OR_RETURN(const ClusterObjects objects, ListClusterObjects(client));
  if (std::ranges::none_of(objects.classes,
                           [](const Json& c) { return LevelOfClass(c).has_value(); })) {
    return absl::NotFoundError("the cluster has no DeviceClass of dra.cpu; install the Helm chart");
  }
  Fleet fleet;
  std::map<std::string, NodeRoom> rooms;
  const auto nodes = ListNodeNames(client, selector);
  if (nodes.ok()) {
    for (const std::string& name : *nodes) rooms[name] = {};
  } else if (selector.empty()) {
    fleet.gaps.push_back("nodes that publish nothing: " + Message(nodes.status()));
  } else {
    return nodes.status();
  }
  for (const NodeRoom& room : RoomByNode(objects)) {
    if (selector.empty() || rooms.contains(room.name)) rooms[room.name] = room;
  }

  const auto pods = ListDaemonPods(client);
  std::map<std::string, DaemonState> daemons;
  if (pods.ok()) {
    daemons = DaemonStates(*pods);
  } else {
    fleet.gaps.push_back("whether the daemons run: " + Message(pods.status()));
  }
  const DaemonState otherwise = pods.ok() ? DaemonState::kNoPod : DaemonState::kUnknown;
  for (auto& [name, room] : rooms) {
    room.name = name;
    fleet.nodes.push_back({std::move(room), daemons.try_emplace(name, otherwise).first->second});
  }
  fleet.totals = TotalsOf(fleet.nodes);
  return fleet;
}

}  // namespace dra_cpu::cluster
