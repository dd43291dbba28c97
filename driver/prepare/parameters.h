// A claim's opaque parameters.
#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "driver/model/options.h"

namespace dra_cpu::prepare {

// Whether a config entry, for any driver, covers "request" or "request/subrequest".
bool AppliesTo(const Json& entry, std::string_view request);

// Refuses an allocation's config entries if those for this driver are too large in all.
absl::Status CheckParameterSize(const Json& configs);

// The parameters of one allocation result. `configs` is the allocation's list of config entries,
// and `request` is "request" or "request/subrequest". The class's entries apply first, then the
// claim's, and each overrides only the keys that it sets. An empty value sets nothing.
absl::StatusOr<model::ClaimOptions> ParametersFor(const Json& configs, std::string_view request);

}  // namespace dra_cpu::prepare
