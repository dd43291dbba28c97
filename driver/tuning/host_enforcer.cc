#include "driver/tuning/host_enforcer.h"

#include <utility>

namespace dra_cpu::tuning {

Wanted WantedBy(const pinning::NodePlan& plan) {
  Wanted wanted{.machine = plan.snapshot->layout->machine, .pool = plan.pool};
  for (const auto& [uid, claim] : plan.snapshot->ledger) {
    for (const state::Grant& grant : claim->grants) {
      if (grant.tuning.empty()) continue;
      for (const int cpu : (grant.holding.cpus & wanted.machine.online) - plan.pool) {
        wanted.by_cpu[cpu] = grant.tuning;
        if (grant.tuning.quiet) wanted.quiet.Add(cpu);
      }
    }
  }
  return wanted;
}

enforce::Outcome HostEnforcer::Reconcile(const std::shared_ptr<const pinning::NodePlan>& plan,
                                         enforce::Trigger trigger) {
  const Wanted wanted = WantedBy(*plan);
  const bool trusted = trigger == enforce::Trigger::kChange && applied_ == wanted.by_cpu;
  Shortfalls found = trusted ? shortfalls() : ApplyIfNeeded(wanted);
  applied_ = wanted.by_cpu;

  const MutexLock lock(mutex_);
  seen_ = plan->snapshot;
  shortfalls_ = std::move(found);
  passed_.Notify();
  return {};
}

absl::Status HostEnforcer::Undo(const pinning::NodePlan& idle) {
  const Shortfalls left = ApplyIfNeeded(WantedBy(idle));
  return left.empty() ? absl::OkStatus() : absl::UnavailableError(left.front().message);
}

Shortfalls HostEnforcer::shortfalls() const {
  const MutexLock lock(mutex_);
  return shortfalls_;
}

bool HostEnforcer::AwaitPassWith(const state::Claim& claim, const Clock& clock, Time deadline) {
  const auto has_seen = [&] {
    const MutexLock lock(mutex_);
    if (!seen_) return false;
    const auto known = seen_->ledger.find(claim.ref.uid);
    return known != seen_->ledger.end() &&
           (known->second->grants == claim.grants || known->second->generation > claim.generation);
  };
  return clock.Await(passed_, has_seen, {}, deadline);
}

Shortfalls HostEnforcer::ApplyIfNeeded(const Wanted& wanted) {
  return HasWork(wanted) || !journal_.entries().empty() ? Apply(wanted) : Shortfalls();
}

}  // namespace dra_cpu::tuning
