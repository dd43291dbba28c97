#pragma once

#include "topology/cpu_set.h"

namespace dra_cpu::enforce {

// The main thread's CPU affinity if it is narrower than its cpuset, and otherwise nothing. Call it
// from another thread, whose affinity it widens in order to compare.
//
// An older runc passes the runtime's own affinity on to every container. The daemon cannot see
// other containers' processes, but it is a container too.
CpuSet InheritedAffinity();

}  // namespace dra_cpu::enforce
