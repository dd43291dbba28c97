#pragma once

#include <set>
#include <string>

#include "driver/enforce/cgroups.h"
#include "driver/enforce/enforcer.h"

namespace dra_cpu::enforce {

// Lifts the CFS quota of each pod whose containers are all exclusive. The kubelet sets it to the
// sum of their limits, and NRI cannot change it.
class PodQuotas : public Enforcer {
 public:
  explicit PodQuotas(const Cgroups& cgroups) : cgroups_(cgroups) {}

  std::string_view task() const override { return "lifting pods' CPU limits"; }
  Outcome Reconcile(const std::shared_ptr<const pinning::NodePlan>& plan, Trigger trigger) override;

 private:
  const Cgroups& cgroups_;
  std::set<std::string> lifted_;  // Pod UIDs.
};

}  // namespace dra_cpu::enforce
