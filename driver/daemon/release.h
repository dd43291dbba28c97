#pragma once

#include "absl/status/statusor.h"
#include "driver/daemon/daemon.h"
#include "driver/enforce/release.h"

namespace dra_cpu::daemon {

// Takes back all that the driver has done to the host and, unless pinning is off, to containers.
// The caller keeps daemons out. The result's error, if any, has the cause and the fix.
absl::StatusOr<enforce::Release> ReleaseEverything(const Settings& settings);

}  // namespace dra_cpu::daemon
