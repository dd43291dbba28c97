#pragma once

#include <string_view>

#include "absl/status/status.h"

namespace dra_cpu::api {

// The error, as client.h lists them, for an HTTP status. `body` is a Status object or any text.
absl::Status Refusal(int http_status, std::string_view body, std::string_view retry_after = {});

}  // namespace dra_cpu::api
