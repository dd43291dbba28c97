#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/config/paths.h"
#include "driver/model/claim.h"
#include "driver/model/pod.h"
#include "topology/machine.h"

namespace dra_cpu::enforce {

struct ReleasedContainer {
  enum class Outcome {
    kVerified,  // Its cgroup has every CPU, and the runtime has stored that.
    kStored,    // The runtime has stored the update, and there is no cgroup to read.
    kFailed,
  };

  model::ObjectRef pod;
  std::string name;
  CpuSet before;
  CpuSet after;
  bool memory_widened = false;
  bool limit_restored = false;
  Outcome outcome = Outcome::kFailed;
};

struct Release {
  CpuSet cpus;                                // What every container is to have.
  std::vector<ReleasedContainer> containers;  // Those that lacked something.
  absl::Status error;                         // The first thing that could not be undone.
};

// Runs every enforcer's undo. That gives each container all CPUs that pods may use, the limits that
// were lifted, and all memory nodes if the driver narrowed them. `pods` may be empty: then the
// limits are those noted at each container's creation. No daemon may be running, or it would pin
// them again.
absl::StatusOr<Release> ReleaseNode(const Paths& paths, Machine machine, model::Pods pods = {},
                                    std::string own_pod_uid = "");

// For a node that goes back to the kubelet's static policy. Puts back the CPU limits of the pods
// that it does not pin, and leaves every cpuset alone.
absl::Status RestoreLimits(const Paths& paths, Machine machine, model::Pods pods,
                           std::string own_pod_uid);

}  // namespace dra_cpu::enforce
