#pragma once

#include <string>
#include <utility>

#include "driver/enforce/cgroups.h"
#include "driver/enforce/enforcer.h"

namespace dra_cpu::enforce {

// Raises the CPU weight of the daemon's own pod. It shares the pool with every busy pod, and a
// runtime drops a plugin that answers late; a request that large would be taken from the node.
class OwnWeight : public Enforcer {
 public:
  OwnWeight(const Cgroups& cgroups, std::string pod_uid)
      : cgroups_(cgroups), pod_uid_(std::move(pod_uid)) {}

  std::string_view task() const override { return "raising the daemon's CPU weight"; }
  Outcome Reconcile(const std::shared_ptr<const pinning::NodePlan>& plan, Trigger trigger) override;

 private:
  const Cgroups& cgroups_;
  const std::string pod_uid_;
};

}  // namespace dra_cpu::enforce
