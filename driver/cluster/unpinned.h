// Running pods that were meant to have CPUs of their own, and have none.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/api/client.h"
#include "driver/cluster/daemon_settings.h"
#include "driver/model/pod.h"

namespace dra_cpu::cluster {

struct PinningScope {
  std::optional<std::set<std::string>> nodes;     // Unset: all.
  std::map<std::string, DaemonSettings> daemons;  // By node.
  std::set<std::string> standing_by;              // Nodes where the kubelet pins pods itself.
  model::WallTime now;
};

// Each has the keys `namespace`, `pod`, `node`, `cause` and `fix`.
absl::StatusOr<std::vector<Json>> ListUnpinnedPods(api::Reader& client, const PinningScope& scope);

}  // namespace dra_cpu::cluster
