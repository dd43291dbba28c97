#pragma once

#include <filesystem>

#include "driver/base/unique_fd.h"

namespace dra_cpu::testing {

// A new Unix stream socket that listens at `path`. Throws if it cannot be made.
UniqueFd ListenAt(const std::filesystem::path& path, int backlog);

}  // namespace dra_cpu::testing
