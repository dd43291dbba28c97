#pragma once

#include <string_view>

#include "driver/base/clock.h"
#include "driver/model/board.h"
#include "driver/plan/node_plan.h"

namespace dra_cpu::enforce {

// Why the loop makes a pass.
enum class Trigger {
  kChange,      // An enforcer looks only at what has changed.
  kInspection,  // The same, but every cpuset is read, for `status` and `doctor`.
  kTimer,       // An enforcer checks everything.
};

// Keeps one thing on the node true to the plan, on a worker where it may block. An error in its
// outcome keeps the daemon from being ready, and brings another pass soon.
class Enforcer {
 public:
  virtual ~Enforcer() = default;

  // Completes "... has hung", as "setting cpusets" does.
  virtual std::string_view task() const = 0;

  virtual model::Outcome Reconcile(const plan::NodePlan& plan, Trigger trigger) = 0;

  // When it wants another call, though nothing has changed.
  virtual Time next_due() const { return kNever; }
};

}  // namespace dra_cpu::enforce
