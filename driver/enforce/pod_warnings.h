#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "driver/base/clock.h"
#include "driver/claims/pod_event.h"
#include "driver/enforce/enforcer.h"
#include "driver/pinning/violations.h"

namespace dra_cpu::enforce {

// Keeps a Warning on each pod that is not getting its exclusive CPUs, for as long as that lasts.
class PodWarnings : public Enforcer {
 public:
  PodWarnings(std::function<std::vector<pinning::Violation>()> violations,
              std::function<void(claims::PodEvent)> record, const Clock& clock)
      : violations_(std::move(violations)), record_(std::move(record)), clock_(clock) {}

  std::string_view task() const override { return "warning pods"; }
  Outcome Reconcile(const std::shared_ptr<const pinning::NodePlan>& plan, Trigger trigger) override;

 private:
  const std::function<std::vector<pinning::Violation>()> violations_;
  const std::function<void(claims::PodEvent)> record_;
  const Clock& clock_;
  std::map<std::pair<std::string, std::string>, Time> recorded_at_;  // By pod UID and message.
};

}  // namespace dra_cpu::enforce
