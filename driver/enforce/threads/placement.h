// Where the threads of one container belong. No I/O. docs/dpdk.md has the rules in words.
#pragma once

#include <optional>
#include <vector>

#include "driver/plan/assignment.h"
#include "topology/cpu_set.h"

namespace dra_cpu::threads {

// A cgroup within a container's. A new thread inherits its creator's cgroup along with its
// affinity, so this also tells whose affinity a thread has, even after a restart of the daemon.
enum class Group {
  kOwn,       // The container's own: workers that pinned themselves, and what has just started.
  kPinned,    // Workers that the daemon pinned.
  kHelpers,   // Under the cap, with an affinity of their own.
  kNarrowed,  // Under the same cap, with the daemon's affinity.
};

struct Thread {
  int id = 0;
  Group group = Group::kOwn;
  CpuSet cpus;         // Where it may run.
  bool named = false;  // Its name matches `workerThreads`.
};

struct Change {
  const Thread* thread = nullptr;
  Group group = Group::kOwn;
  std::optional<CpuSet> cpus;  // Unset: its affinity stays.

  // In place of `cpus`: all CPUs that have no worker, including any that the cpuset gains later.
  bool spread = false;
};

struct Placement {
  CpuSet busy;  // The CPUs that have one of its workers.
  CpuSet room;  // Those for its helpers.
  std::vector<Change> changes;
};

// With `by_name`, the named threads are the workers, each on a CPU of its own. Otherwise they are
// those that may run only on exclusive CPUs. Earlier threads go first. The CPUs in `taken` have a
// worker of another container.
Placement Place(const std::vector<Thread>& threads, const plan::Split& split, bool by_name,
                const CpuSet& taken = {});

}  // namespace dra_cpu::threads
