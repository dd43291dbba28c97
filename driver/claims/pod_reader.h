#pragma once

#include <optional>

#include "driver/base/json.h"
#include "driver/state/pod.h"

namespace dra_cpu::claims {

// What the driver keeps of a Pod object.
state::Pod ReadPod(const Json& object);

// The timestamp that is the member `key` of an API object, if there is one.
std::optional<state::WallTime> TimeAt(const Json& object, const char* key);

}  // namespace dra_cpu::claims
