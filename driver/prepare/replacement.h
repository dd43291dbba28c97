#pragma once

#include <string>

#include "absl/status/status.h"
#include "driver/api/client.h"
#include "driver/base/json.h"

namespace dra_cpu::prepare {

// The owner reference of a pod's controller; null if it has none.
const Json& ControllerOf(const Json& pod);

// OK if deleting a pod that has not started is sure to bring a replacement, at no cost to its
// owner, and nothing ties that replacement to the pod's node. Otherwise FailedPrecondition with the
// reason, or the error that kept this from being known.
absl::Status CheckReplaceable(api::Reader& api, const Json& pod);

}  // namespace dra_cpu::prepare
