// The CPUs on which a thread may run. Thread 0 is the caller.
#pragma once

#include "absl/status/status.h"
#include "topology/cpu_set.h"

namespace dra_cpu::enforce {

// Only online CPUs of its cpuset. Empty if the thread has ended.
CpuSet AffinityOf(int thread);

absl::Status SetAffinity(int thread, const CpuSet& cpus);

// The main thread's CPU affinity if it is narrower than its cpuset, and otherwise nothing. Call it
// from another thread, whose affinity it widens in order to compare.
//
// An older runc passes the runtime's own affinity on to every container. The daemon cannot see
// other containers' processes, but it is a container too.
CpuSet InheritedAffinity();

}  // namespace dra_cpu::enforce
