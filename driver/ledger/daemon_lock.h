#pragma once

#include <filesystem>

#include "absl/status/statusor.h"
#include "driver/base/unique_fd.h"

namespace dra_cpu::ledger {

// Takes the lock that admits one daemon to a node, until the descriptor closes or the process
// dies. Returns AlreadyExists, without waiting, if another has it.
absl::StatusOr<UniqueFd> TryLock(const std::filesystem::path& path);

}  // namespace dra_cpu::ledger
