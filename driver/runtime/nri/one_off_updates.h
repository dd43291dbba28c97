#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "absl/status/status.h"
#include "driver/plan/container.h"

namespace dra_cpu::nri {

using Review = std::function<std::vector<plan::Update>(std::vector<plan::Container>)>;

// Registers again and again, and answers each list of containers with the updates that `review`
// gives, until it gives none. Each round sees what the one before has achieved.
//
// This is the last resort of `release` where there is no CRI socket. Like any registration, it
// stalls the node for as long as a container is stopping.
absl::Status SendOneOffUpdates(const std::filesystem::path& socket, const Review& review);

}  // namespace dra_cpu::nri
