#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "driver/enforce/cgroups.h"
#include "driver/enforce/enforcer.h"
#include "driver/pinning/creation.h"
#include "driver/pinning/violations.h"

namespace dra_cpu::enforce {

// Lifts a pod's CFS quota while cpusets bound all its containers, and otherwise keeps it or puts it
// back. The kubelet sets that quota on the pod's cgroup, where NRI cannot change it.
class PodQuotas : public Enforcer {
 public:
  struct Hooks {
    // What the cpusets were last found to be. Its plan is the one that is enforced.
    std::function<std::shared_ptr<const pinning::Observation>()> observation;
    // Called once for each exclusive container that its pod's quota can throttle.
    std::function<void(const state::ObjectRef& pod, pinning::PodWarning)> warn_pod;
  };

  PodQuotas(const Cgroups& cgroups, Hooks hooks) : cgroups_(cgroups), hooks_(std::move(hooks)) {}

  std::string_view task() const override { return "lifting pods' CPU limits"; }
  Outcome Reconcile(const std::shared_ptr<const pinning::NodePlan>& plan, Trigger trigger) override;
  absl::Status Undo(const pinning::NodePlan& idle) override;

 private:
  using Limit = pinning::PodPlan::Limit;

  // What a pod's cgroup was left with.
  struct Applied {
    Limit limit = Limit::kKept;
    int64_t quota_micros = 0;
  };

  absl::StatusOr<int64_t> Apply(const pinning::Container& any, Limit limit, int64_t quota) const;

  const Cgroups& cgroups_;
  const Hooks hooks_;
  std::map<std::string, Applied> applied_;  // By pod UID.
  std::set<std::string> warned_;            // Container ids.
};

}  // namespace dra_cpu::enforce
