#pragma once

#include <functional>
#include <map>
#include <string>

#include "driver/status/node_status.h"

namespace dra_cpu::publish {

// By device name: what is wrong with it, or nothing. A device is unhealthy while a claim on it
// holds CPUs that it can no longer grant.
using DeviceProblems = std::map<std::string, std::string>;

// Calls `send` at once, on each change, and often enough that the kubelet does not take silence for
// "unknown". Returns when `send` gives false, or on a stop.
void StreamHealth(const status::Feed& feed, const Clock& clock,
                  const std::function<bool(const DeviceProblems&)>& send,
                  const std::stop_token& stop);

}  // namespace dra_cpu::publish
