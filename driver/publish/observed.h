// What the node's status shows of a claim, in the form of a claim's or a pod's status.
#pragma once

#include <map>
#include <string>

#include "driver/base/json.h"
#include "driver/status/node_status.h"

namespace dra_cpu::publish {

// The lists `containers`, `problems` and `notTuned`. A ResourceClaim's are under its UID, and those
// of a pod's automatic claims are under the pod's.
std::map<std::string, Json> ObservedOfClaims(const status::NodeStatus& status);

}  // namespace dra_cpu::publish
