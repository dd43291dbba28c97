#include "driver/enforce/host/tuning.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "driver/base/status.h"
#include "driver/enforce/affinity.h"
#include "driver/enforce/host/host_slices.h"
#include "driver/enforce/host/interrupts.h"
#include "driver/enforce/host/irqbalance.h"
#include "driver/enforce/host/kernel_threads.h"
#include "driver/enforce/host/power.h"
#include "driver/enforce/host/workqueues.h"

namespace dra_cpu::host {
namespace {

constexpr char kHowToAllow[] = "set the chart's tuning.enabled=true";

bool HasJournalEntries(const Host& host) {
  return std::ranges::any_of(
      ListFolder(host.paths.journal_dir()).value_or(std::vector<std::filesystem::path>()),
      [&](const std::filesystem::path& file) {
        return !Journal(host, file.stem().native()).entries().empty();
      });
}

}  // namespace

Tuning::Tuning(const Host& host, TuningRights rights) : left_over_(HasJournalEntries(host)) {
  if (!rights.enabled) return;
  enforcers_.push_back(std::make_unique<Irqbalance>(host));
  enforcers_.push_back(std::make_unique<Interrupts>(host));
  enforcers_.push_back(std::make_unique<Workqueues>(host));
  enforcers_.push_back(std::make_unique<HostSlices>(host));
  enforcers_.push_back(std::make_unique<KernelThreads>(
      host, rights.kernel_threads ? enforce::SetAffinity : nullptr));
  enforcers_.push_back(std::make_unique<Power>(host));
}

model::Outcome Tuning::Reconcile(const plan::NodePlan& plan, enforce::Trigger trigger) {
  const Wanted wanted = WantedBy(plan);
  model::Ledger asking = wanted.ledger;
  std::erase_if(asking, [](const auto& claim) { return !claim.second->tunes_host(); });
  if (trigger == enforce::Trigger::kTimer || asking != applied_ || wanted.quiet != applied_quiet_) {
    findings_.clear();
    for (const auto& enforcer : enforcers_) {
      std::ranges::move(enforcer->Reconcile(wanted), std::back_inserter(findings_));
    }
    if (enforcers_.empty() && (left_over_ || !asking.empty())) {
      findings_.push_back(wanted.NotTuned(
          model::HeldCpus(asking),
          "claims have changed the host's settings, which the driver may no longer keep up or undo",
          std::string(kHowToAllow) + ", or reboot the node"));
    }
    applied_ = asking;
    applied_quiet_ = wanted.quiet;
  }
  return {.findings = findings_, .revision = asking.empty() ? 0 : plan.snapshot->revision};
}

absl::Status AdmitTuning(const std::filesystem::path& host_root, const ledger::Layout& layout,
                         ledger::Allocation& allocation) {
  for (size_t i = 0; i < allocation.requests.size(); ++i) {
    const model::Tuning& tuning = allocation.claim.grants[i].options.tuning;
    allocator::Request& request = allocation.requests[i];
    if (!allocation.claim.grants[i].options.worker_threads.empty() &&
        !layout.config.tuning.threads) {
      return Invalid(
          "it has `workerThreads`, and the driver may not move threads on this node; set the "
          "chart's tuning.threads=true");
    }
    if (tuning.empty()) continue;
    if (!layout.config.tuning.enabled) {
      return Invalid(
          "it asks for quiet CPUs or power settings, and the driver may not change this node's; %s",
          kHowToAllow);
    }
    for (const allocator::Group& group : layout.allocator.groups()) {
      if (group.id != request.group || group.grantable.empty()) continue;
      RETURN_IF_ERROR(CheckPowerSettings(host_root, group.grantable.front(), tuning));
    }
    if (!tuning.quiet) continue;
    request.avoided = CpusOfSharedInterrupts(host_root, layout.machine);
    request.tickless = true;
  }
  return absl::OkStatus();
}

absl::Status UndoTuning(const Host& host, Machine machine) {
  const CpuSet online = machine.online;
  machine.isolated = {};
  ASSIGN_OR_RETURN(auto layout, ledger::MakeLayout(std::move(machine), {}));
  const plan::NodePlan idle{
      .snapshot = std::make_shared<const ledger::Snapshot>(ledger::Snapshot{std::move(layout)}),
      .pool = online};
  const model::Findings left = Tuning(host, {.enabled = true, .kernel_threads = true})
                                   .Reconcile(idle, enforce::Trigger::kTimer)
                                   .findings;
  return left.empty() ? absl::OkStatus() : absl::UnavailableError(left.front().Message());
}

}  // namespace dra_cpu::host
