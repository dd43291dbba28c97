#pragma once

#include <vector>

#include "driver/config/paths.h"
#include "driver/enforce/cgroups.h"
#include "driver/plan/container.h"

namespace dra_cpu::enforce {

// The cgroup that holds all pods can have fewer CPUs than are online, and a runtime fails any
// container that is given others. Its place varies, so it is found from a container inside it.

// The CPUs of `online` that pods may not use. Returns NotFound if no container tells.
absl::StatusOr<CpuSet> FindOffLimits(const Cgroups& cgroups, const CpuSet& online,
                                     const std::vector<plan::Container>& containers);

// The same before any container is known, by asking the runtime for one. Nothing if it cannot tell.
CpuSet ProbeOffLimits(const Paths& paths, const CpuSet& online);

}  // namespace dra_cpu::enforce
