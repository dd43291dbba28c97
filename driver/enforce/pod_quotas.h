#pragma once

#include <map>
#include <string>

#include "driver/enforce/cgroups.h"
#include "driver/enforce/enforcer.h"
#include "driver/enforce/observation.h"

namespace dra_cpu::enforce {

// Lifts a pod's CFS quota while cpusets bound all its containers, and otherwise keeps it or puts it
// back. The kubelet sets that quota on the pod's cgroup, where NRI cannot change it.
class PodQuotas {
 public:
  explicit PodQuotas(const Cgroups& cgroups) : cgroups_(cgroups) {}

  // Returns the quotas that it could not set, and those that can throttle exclusive CPUs.
  model::Findings Reconcile(const Observation& seen, Trigger trigger);

  // systemd can put a pod's own quota back at any time, and busy helpers then stop the workers. So
  // the pods that have helpers are worth a look between passes. The next pass repairs what it
  // finds.
  bool has_pods_to_watch() const;
  bool FindDrift();

  // Puts back the quotas of a node with no claims.
  absl::Status Undo(const plan::NodePlan& idle);

 private:
  using Limit = plan::PodPlan::Limit;

  // What a pod's cgroup was left with.
  struct Applied {
    Limit limit = Limit::kKept;
    int64_t quota_micros = 0;
    int64_t raise_micros = 0;
    // A pod is often unknown at first, and then its limit is lifted after all.
    bool settled = false;
    // The kubelet sets the quota again at a resize, which changes one of these.
    std::shared_ptr<const model::Pod> pod;
    uint64_t revisions = 0;
    std::string mixed_container;  // The cgroup of one whose cpuset stands in for its limit, if any.
    bool drifted = false;
  };

  absl::StatusOr<int64_t> Apply(const plan::Container& any, Limit limit,
                                const plan::PodPlan& pod) const;

  const Cgroups& cgroups_;

  std::map<std::string, Applied> applied_;  // By pod UID.
};

}  // namespace dra_cpu::enforce
