// All nodes at a glance.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/api/client.h"
#include "driver/cluster/capacity.h"
#include "driver/cluster/driver_presence.h"

namespace dra_cpu::cluster {

struct FleetNode {
  NodeRoom room;  // Has no classes if the node publishes nothing.
  DaemonState daemon = DaemonState::kUnknown;
};

struct Fleet {
  std::vector<FleetNode> nodes;  // By name.

  // For each class, over the nodes whose daemon is not known to be failing. `largest` is that of
  // any one of them.
  std::vector<ClassRoom> totals;

  std::vector<std::string> gaps;  // What could not be read, and why.
};

// The nodes that the label `selector` picks. Without a selector, it can do without the right to
// list nodes, and it always can without that to list pods.
absl::StatusOr<Fleet> SurveyFleet(api::Reader& client, const std::string& selector);

}  // namespace dra_cpu::cluster
