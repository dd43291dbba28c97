#pragma once

#include <optional>

#include "topology/cpu_set.h"

namespace dra_cpu::threads {

enum class Role {
  kFree,    // Workers that pinned themselves, and what has just started.
  kPinned,  // Workers that the daemon pinned.
  kHelper,  // Under the cap.
};

// What it takes to give back an affinity that the daemon has changed.
struct Origin {
  CpuSet own;    // The affinity before.
  CpuSet claim;  // The exclusive CPUs, which the daemon gives and takes as workers come and go.
  CpuSet rest;   // The others that it gave.

  friend bool operator==(const Origin&, const Origin&) = default;
};

// A thread's cgroup within its container's. A new thread inherits that along with its creator's
// affinity, and it outlasts the daemon, so the cgroup is where the origin is kept.
struct Group {
  Role role = Role::kFree;
  std::optional<Origin> origin;

  friend bool operator==(const Group&, const Group&) = default;
};

struct Thread {
  int id = 0;
  bool named = false;  // Its name matches `workerThreads`.
  CpuSet cpus;         // Where it may run. Empty if it has ended.
  Group group;
};

}  // namespace dra_cpu::threads
