#pragma once

#include <string_view>

#include "driver/base/json.h"

namespace dra_cpu::model {

// The member of a map of capacities or attributes that is called `name`, such as "dra.cpu/cpu".
// Kubernetes may leave the driver's own domain out of a name.
inline const Json& QualifiedMember(const Json& map, std::string_view name) {
  const Json& qualified = At(map, name);
  return qualified.is_null() ? At(map, name.substr(name.find('/') + 1)) : qualified;
}

}  // namespace dra_cpu::model
