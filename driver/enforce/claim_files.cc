#include "driver/enforce/claim_files.h"

#include <spdlog/spdlog.h>

#include "driver/base/status.h"

namespace dra_cpu::enforce {

model::Outcome ClaimFiles::Reconcile(const plan::NodePlan& plan, Trigger trigger) {
  model::Outcome outcome;
  for (const model::Claim* claim : plan.blocking_claims) {
    outcome.error.Update(writer_.LeaveMountsToNri(*claim));
  }
  if (trigger == Trigger::kTimer || writer_.files_stale()) {
    outcome.error.Update(writer_.ReconcileFiles());
  }
  if (std::error_code unknown; !exists(target_, unknown)) outcome.error.Update(InstallLauncher());
  return outcome;
}

absl::Status ClaimFiles::InstallLauncher() {
  constexpr size_t kMaxBytes = size_t{16} << 20;
  ASSIGN_OR_RETURN(
      const std::string program,
      Within("dra-cpu-exec must be installed beside dra-cpu", ReadFile(source_, kMaxBytes)));
  const std::string installed = ReadFile(target_, kMaxBytes).value_or("");
  if (installed == program) return absl::OkStatus();
  absl::Status status = disk_.Replace(target_, program, 0755);
  if (status.ok() || installed.empty()) return status;
  // An upgrade on a full disk must not keep containers from being pinned.
  spdlog::warn("keeping the old dra-cpu-exec until the next start: {}", Message(status));
  return absl::OkStatus();
}

}  // namespace dra_cpu::enforce
