// Whether the driver runs on a node. Its slices cannot tell, since they outlive it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "driver/cluster/claim_fit.h"

namespace dra_cpu::cluster {

inline constexpr char kDaemonLabel[] = "app.kubernetes.io/component=daemon";

// The container of a pod or a pod template that runs the daemon, else null.
const Json& DaemonContainer(const Json& pod);
const Json& DaemonContainerStatus(const Json& pod);

bool IsReadyPod(const Json& pod);

// Why the daemon in a pod that is not ready has ended or cannot start, in its own last words or the
// kubelet's. Empty if it may just need more time.
std::string FailureOfDaemon(const Json& pod);

// The daemons' pods on all nodes, or on one, without their volumes and other bulk.
absl::StatusOr<std::vector<Json>> ListDaemonPods(api::Reader& client, const std::string& node = "");

// kUnknown: its pods could not be read.
enum class DaemonState { kUnknown, kNoPod, kNotReady, kReady };

// For each node on which one of `pods` is a daemon.
std::map<std::string, DaemonState> DaemonStates(const std::vector<Json>& pods);

// Nothing if one of `pods`, which are all those of `node`, is a ready daemon.
std::optional<Obstacle> AbsentDriver(const std::vector<Json>& pods, const std::string& node);

}  // namespace dra_cpu::cluster
