// Where the threads of one container belong. No I/O. docs/dpdk.md has the rules in words.
#pragma once

#include <optional>
#include <vector>

#include "driver/enforce/threads/thread.h"
#include "driver/plan/assignment.h"

namespace dra_cpu::threads {

// The kernel shows only the part of an affinity that is within the container's cpuset.
struct Cpuset {
  CpuSet now;     // Read after the affinities.
  CpuSet before;  // At the last sweep. A change reaches the threads one by one.

  // The machine's CPUs. From Linux 6.2 a thread keeps the affinity that it was given, so only with
  // this one does it get whatever its cpuset gains later.
  CpuSet widest;
};

struct Change {
  const Thread* thread = nullptr;
  Group group;
  std::optional<CpuSet> cpus;  // Unset: its affinity stays.
};

struct Placement {
  CpuSet busy;     // The CPUs that have one of its workers.
  CpuSet avoided;  // Those that its helpers keep off.
  std::vector<Change> changes;
};

// With `by_name`, the named threads are the workers, each on a CPU of its own. Otherwise they are
// those that may run only on exclusive CPUs. Earlier threads go first. The CPUs in `taken` have a
// worker of another container. Threads that may run outside `split` are left alone.
Placement Place(const std::vector<Thread>& threads, const Cpuset& cpuset, const plan::Split& split,
                bool by_name, const CpuSet& taken = {});

// Takes a thread out of its group, with the affinity that it would have without the daemon.
Change TakeBack(const Thread& thread, const Cpuset& cpuset);

}  // namespace dra_cpu::threads
