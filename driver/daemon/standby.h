#pragma once

#include "absl/status/status.h"
#include "driver/api/client.h"
#include "driver/daemon/daemon.h"

namespace dra_cpu::daemon {

// Whether this daemon could take the node over from the one that holds the lock, as far as that can
// be told without touching anything. In an upgrade the old one is stopped only once this is OK.
absl::Status CheckTakeover(const Settings& settings, api::Client& client);

}  // namespace dra_cpu::daemon
