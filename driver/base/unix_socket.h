#pragma once

#include <filesystem>

#include "absl/status/statusor.h"
#include "driver/base/unique_fd.h"

namespace dra_cpu {

// Connects to a stream socket. Neither this nor any call on the result blocks. NotFound
// means that nothing listens there.
absl::StatusOr<UniqueFd> ConnectUnix(const std::filesystem::path& socket);

}  // namespace dra_cpu
