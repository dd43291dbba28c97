// Whether the driver runs on a node. Its slices cannot tell, since they outlive it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "driver/cluster/claim_fit.h"

namespace dra_cpu::cluster {

// kUnknown: its pods could not be read.
enum class DaemonState { kUnknown, kNoPod, kNotReady, kReady };

// For each node on which one of `pods` is a daemon.
std::map<std::string, DaemonState> DaemonStates(const std::vector<Json>& pods);

// Nothing if one of `pods`, which are all those of `node`, is a ready daemon.
std::optional<Obstacle> AbsentDriver(const std::vector<Json>& pods, const std::string& node);

}  // namespace dra_cpu::cluster
