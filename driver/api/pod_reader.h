#pragma once

#include <optional>

#include "driver/base/json.h"
#include "driver/model/pod.h"

namespace dra_cpu::api {

// What the driver keeps of a Pod object.
model::Pod ReadPod(const Json& object);

// The timestamp that is the member `key` of an API object, if there is one.
std::optional<model::WallTime> TimeAt(const Json& object, const char* key);

}  // namespace dra_cpu::api
