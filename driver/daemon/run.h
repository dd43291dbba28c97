#pragma once

#include <filesystem>
#include <stop_token>
#include <string>

#include "absl/status/status.h"
#include "driver/daemon/daemon.h"

namespace dra_cpu::daemon {

struct RunOptions {
  Settings settings;
  std::filesystem::path kubeconfig;
  std::string bind_address;
  bool release = false;  // Give everything back and idle, for the last step before an uninstall.
};

// Checks the node, waits for its lock, and runs the daemon until stopped. An error is one that no
// wait can cure. Stopping leaves every container as it is.
absl::Status Run(const RunOptions& options, const std::stop_token& stop);

}  // namespace dra_cpu::daemon
