// What one container should get. All are functions of their arguments alone.
#pragma once

#include <cstdint>
#include <string_view>

#include "driver/config/config.h"
#include "driver/ledger/layout.h"
#include "driver/plan/container.h"
#include "driver/plan/holdings.h"

namespace dra_cpu::plan {

// The part of the configuration that bears on containers.
struct Policy {
  bool mixed_on_floor = false;  // A mixed container's shared CPUs are the floor, not the pool.

  // The scheduler counts claimed CPUs itself, so a container's whole request is for shared ones.
  bool requests_exclude_claims = false;
  std::string own_pod_uid;  // The daemon's, if it runs in a pod.
};

Policy PolicyOf(const Config& config, std::string_view kernel_release,
                std::string own_pod_uid = "");

struct SharedCpus {
  CpuSet pool;       // For plain containers. Never empty.
  CpuSet for_mixed;  // The pool, or the floor. Never empty.
  CpuSet lent;       // Claimed CPUs on which BestEffort containers may run too.
  CpuSet reserved;   // Without those that a claim had before they were reserved, and keeps.
};

// The two parts of a container's cpuset. They hold online CPUs only, and are never both empty.
struct Split {
  CpuSet exclusive;
  CpuSet shared;

  friend bool operator==(const Split&, const Split&) = default;
};

struct Assignment {
  Split split;
  CpuSet borrowed;  // Others' CPUs that are in its cpuset too.
  Resources resources;

  // Unless 0: a mixed container's whole CPU limit, which its cpuset enforces in place of a quota.
  int64_t bound_millis = 0;
};

// A claim's CPUs are out of the pool from Prepare to Unprepare, whatever its containers do.
SharedCpus DecideSharedCpus(const ledger::Snapshot& snapshot, const Policy& policy);

// The container's mode, with whatever was still open settled by what it holds and requests.
Mode DecideMode(const Container& container, const Held& held, int64_t request_millis,
                const Policy& policy);

// The reserved CPUs that a container has come with, if it has no others.
CpuSet OwnCpusOf(const ledger::Layout& layout, const Container& container);

// The CPUs of `held` that a container runs on. `spec` is null if its pod is not known.
CpuSet DecideExclusiveCpus(const Machine& machine, const Held& held,
                           const model::PodContainer* spec);

// For a container whose mode is settled. `limit_millis` is what it may use.
Assignment DecideAssignment(const ledger::Layout& layout, const SharedCpus& shared,
                            const Policy& policy, const Container& container, const Held& held,
                            CpuSet exclusive, int64_t limit_millis);

// The nodes that a container's memory may come from when nothing narrows them.
CpuSet AllMemoryNodes(const Machine& machine);

inline int64_t MillisOf(const CpuSet& cpus) { return int64_t{1000} * cpus.size(); }

// Even a limit equal to the number of CPUs throttles now and then: quota is handed out in slices.
inline bool CanThrottle(int64_t limit_millis, const CpuSet& cpus) {
  return limit_millis > 0 && limit_millis <= MillisOf(cpus);
}

}  // namespace dra_cpu::plan
