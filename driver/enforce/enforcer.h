#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "driver/pinning/node_plan.h"

namespace dra_cpu::enforce {

// After a change an enforcer may trust what it did before. On the timer it checks everything.
enum class Trigger { kChange, kTimer };

struct Outcome {
  absl::Status error;                 // Keeps the daemon from being ready, and is retried soon.
  std::vector<std::string> warnings;  // For `status` and `doctor`.
  bool unfinished = false;            // It wants another look soon.
};

// Keeps one thing on the node true to the plan. It gets one call at a time.
class Enforcer {
 public:
  virtual ~Enforcer() = default;

  // Completes "... has hung", as "setting cpusets" does.
  virtual std::string_view task() const = 0;

  virtual Outcome Reconcile(const std::shared_ptr<const pinning::NodePlan>& plan,
                            Trigger trigger) = 0;

  // Takes back what would otherwise outlast the driver, and returns when that is done. `idle` is
  // the plan of a node with no claims.
  virtual absl::Status Undo(const pinning::NodePlan& /*idle*/) { return absl::OkStatus(); }
};

}  // namespace dra_cpu::enforce
