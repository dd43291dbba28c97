#pragma once

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "driver/base/json.h"

namespace dra_cpu::api {

// A Kubernetes quantity such as "2", "1500m" or "1Ki", in thousandths, rounded away from zero.
absl::StatusOr<int64_t> ParseMilli(std::string_view quantity);

// The same for a JSON string or number.
absl::StatusOr<int64_t> MilliOf(const Json& quantity);

}  // namespace dra_cpu::api
