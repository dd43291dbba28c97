#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "driver/base/json.h"

namespace dra_cpu {

// A Kubernetes quantity such as "2", "1500m" or "1Ki", in thousandths, rounded away from zero.
absl::StatusOr<int64_t> ParseMilli(std::string_view quantity);

// The same for a JSON string or number.
absl::StatusOr<int64_t> MilliOf(const Json& quantity);

// In the largest binary unit that keeps it whole, as in "1536Mi".
std::string FormatBytes(int64_t bytes);

}  // namespace dra_cpu
