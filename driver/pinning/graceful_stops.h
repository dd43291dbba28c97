#pragma once

#include <chrono>
#include <functional>

#include "absl/status/status.h"
#include "driver/state/pod.h"

namespace dra_cpu::pinning {

// A runtime makes a registering NRI plugin wait for every container that is stopping, and all other
// containers wait for the plugin. So this returns Unavailable, naming the pod, while one that
// `is_running` may take more than a few seconds to stop.
absl::Status CheckNoLongStop(const state::Pods& pods, state::WallTime now,
                             const std::function<bool(const state::Pod&)>& is_running);

}  // namespace dra_cpu::pinning
