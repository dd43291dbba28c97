#include "driver/model/device_identity.h"

#include <algorithm>

#include "driver/model/device_name.h"

namespace dra_cpu::model {

std::optional<int> SocketOf(const Machine& machine, const allocator::GroupId& group) {
  if (group.level == allocator::Level::kMachine) return std::nullopt;
  if (group.level == allocator::Level::kSocket) return group.id;
  const auto node = std::ranges::find(machine.numa_nodes, group.id, &NumaNode::id);
  if (node == machine.numa_nodes.end() || node->cpus.empty()) return std::nullopt;
  for (const Socket& socket : machine.sockets) {
    if (socket.cpus.Contains(node->cpus)) return socket.id;
  }
  return std::nullopt;
}

Json IdentityAttributes(const Machine& machine, const allocator::GroupId& group) {
  Json attributes;
  attributes["dra.cpu/level"]["string"] = LevelName(group.level);
  if (group.level != allocator::Level::kMachine) {
    attributes["dra.cpu/socketID"]["int"] = SocketOf(machine, group).value_or(-1);
  }
  if (group.level == allocator::Level::kNuma) {
    // The last two are dra-driver-cpu's, so that claims written for it still match.
    for (const char* name : {"dra.cpu/numaNode", "resource.kubernetes.io/numaNode",
                             "dra.cpu/numaNodeID", "dra.net/numaNode"}) {
      attributes[name]["int"] = group.id;
    }
  }
  return attributes;
}

}  // namespace dra_cpu::model
