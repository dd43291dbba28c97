#include "driver/tuning/tuner.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "driver/base/status.h"
#include "driver/tuning/host_slices.h"
#include "driver/tuning/interrupts.h"
#include "driver/tuning/irqbalance.h"
#include "driver/tuning/kernel_threads.h"
#include "driver/tuning/power.h"
#include "driver/tuning/workqueues.h"

namespace dra_cpu::tuning {
namespace {

constexpr char kHowToAllow[] = "set the chart's tuning.enabled=true";

CpuSet TunedCpus(const state::Claim& claim) {
  CpuSet cpus;
  for (const state::Grant& grant : claim.grants) {
    if (!grant.tuning.empty()) cpus |= grant.holding.cpus;
  }
  return cpus;
}

bool HasJournalEntries(const Host& host) {
  return std::ranges::any_of(
      ListFolder(host.paths.journal_dir()).value_or(std::vector<std::filesystem::path>()),
      [&](const std::filesystem::path& file) {
        return !Journal(host, file.stem().native()).entries().empty();
      });
}

}  // namespace

Tuner::Tuner(const Host& host, TuningRights rights)
    : paths_(host.paths), rights_(rights), left_over_(HasJournalEntries(host)) {
  if (!rights.enabled) return;
  enforcers_.push_back(std::make_unique<Irqbalance>(host));
  enforcers_.push_back(std::make_unique<Interrupts>(host));
  enforcers_.push_back(std::make_unique<Workqueues>(host));
  enforcers_.push_back(std::make_unique<HostSlices>(host));
  enforcers_.push_back(
      std::make_unique<KernelThreads>(host, rights.kernel_threads ? SetAffinity : nullptr));
  enforcers_.push_back(std::make_unique<Power>(host));
}

std::vector<enforce::Enforcer*> Tuner::enforcers() const {
  std::vector<enforce::Enforcer*> all;
  all.reserve(enforcers_.size());
  for (const auto& enforcer : enforcers_) all.push_back(enforcer.get());
  return all;
}

absl::Status Tuner::Vet(const state::Layout& layout, state::Allocation& allocation) const {
  for (size_t i = 0; i < allocation.requests.size(); ++i) {
    const state::Tuning& tuning = allocation.claim.grants[i].tuning;
    allocator::Request& request = allocation.requests[i];
    if (tuning.empty()) continue;
    if (!rights_.enabled) {
      return Invalid(
          "it asks for quiet CPUs or power settings, and the driver may not change this node's; %s",
          kHowToAllow);
    }
    for (const allocator::Group& group : layout.allocator.groups()) {
      if (group.id != request.group || group.grantable.empty()) continue;
      RETURN_IF_ERROR(CheckPowerSettings(paths_.host_root, group.grantable.front(), tuning));
    }
    if (!tuning.quiet) continue;
    request.avoided = CpusOfSharedInterrupts(paths_.host_root, layout.machine);
    request.tickless = true;
  }
  return absl::OkStatus();
}

bool Tuner::AwaitTuned(const state::Claim& claim, const Clock& clock, Time deadline) const {
  return TunedCpus(claim).empty() || std::ranges::all_of(enforcers_, [&](const auto& enforcer) {
           return enforcer->AwaitPassWith(claim, clock, deadline);
         });
}

Shortfalls Tuner::shortfalls(const state::Snapshot& snapshot) const {
  Shortfalls all;
  for (const auto& enforcer : enforcers_) {
    std::ranges::move(enforcer->shortfalls(), std::back_inserter(all));
  }
  if (rights_.enabled) return all;
  CpuSet tuned;
  for (const auto& [uid, claim] : snapshot.ledger) tuned |= TunedCpus(*claim);
  if (!tuned.empty() || left_over_) {
    all.push_back(
        {tuned, absl::StrFormat("claims have changed the host's settings, which the driver "
                                "may no longer keep up or undo; %s, or reboot the node",
                                kHowToAllow)});
  }
  return all;
}

absl::Status UndoTuning(const Host& host, Machine machine) {
  const CpuSet online = machine.online;
  machine.isolated = {};
  ASSIGN_OR_RETURN(auto layout, state::MakeLayout(std::move(machine), {}));
  const pinning::NodePlan idle{
      .snapshot = std::make_shared<const state::Snapshot>(state::Snapshot{std::move(layout)}),
      .pool = online};
  const Tuner tuner(host, {.enabled = true, .kernel_threads = true});
  absl::Status status;
  for (enforce::Enforcer* enforcer : tuner.enforcers()) status.Update(enforcer->Undo(idle));
  return status;
}

}  // namespace dra_cpu::tuning
