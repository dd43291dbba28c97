// All that a claim can ask of the host. docs/quiet.md describes it.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "driver/enforce/enforcer.h"
#include "driver/enforce/host/host_enforcer.h"
#include "driver/ledger/transitions.h"

namespace dra_cpu::host {

// Runs each kind of HostEnforcer in turn. Without the rights it only reports what it cannot keep
// up.
class Tuning : public enforce::Enforcer {
 public:
  Tuning(const Host& host, TuningRights rights);

  std::string_view task() const override { return "changing the host's settings"; }
  model::Outcome Reconcile(const plan::NodePlan& plan, enforce::Trigger trigger) override;

 private:
  const bool left_over_;  // Whether an earlier daemon left anything to undo.
  std::vector<std::unique_ptr<HostEnforcer>> enforcers_;
  std::optional<model::Ledger> applied_;  // The claims that asked for anything at the last pass.
  CpuSet applied_quiet_;
  model::Findings findings_;
};

// Refuses what this node cannot do, and steers quiet requests to the CPUs that are quietest.
absl::Status AdmitTuning(const std::filesystem::path& host_root, const ledger::Layout& layout,
                         ledger::Allocation& allocation);

// Takes back all that the journals list, and returns the first failure. No daemon may be running.
absl::Status UndoTuning(const Host& host, Machine machine);

}  // namespace dra_cpu::host
