#include "driver/enforce/threads/sweeper.h"

#include <algorithm>
#include <set>
#include <utility>

#include "driver/base/status.h"
#include "driver/enforce/affinity.h"

namespace dra_cpu::threads {
namespace {

std::vector<std::string> PatternsOf(const plan::Held& held) {
  std::vector<std::string> patterns;
  for (const plan::HeldGrant& one : held) {
    std::ranges::copy(one.grant->options.worker_threads, std::back_inserter(patterns));
  }
  return patterns;
}

bool HasThreadsToPlace(const plan::ContainerPlan& plan) {
  const plan::Split& split = plan.wanted.split;
  return !plan.container.sandboxed && !split.exclusive.empty() &&
         (!split.shared.empty() || !PatternsOf(plan.held).empty());
}

// A thread gets its first origin before the daemon's affinity, and loses it after. So one that it
// starts in between can be put back too.
absl::Status ApplyInOrder(const Change& change, const Groups& groups) {
  const Thread& thread = *change.thread;
  const bool moves = change.group != thread.group;
  if (moves && !thread.group.origin) RETURN_IF_ERROR(groups.Move(thread.id, change.group));
  if (change.cpus) {
    // A move takes milliseconds, in which a new worker may have pinned itself.
    if (enforce::AffinityOf(thread.id) != thread.cpus) return absl::OkStatus();
    RETURN_IF_ERROR(enforce::SetAffinity(thread.id, *change.cpus));
  }
  return moves && thread.group.origin ? groups.Move(thread.id, change.group) : absl::OkStatus();
}

// A thread that has ended meanwhile is no failure.
absl::Status Apply(const Change& change, const Groups& groups) {
  const absl::Status status = ApplyInOrder(change, groups);
  return status.ok() || enforce::AffinityOf(change.thread->id).empty() ? absl::OkStatus() : status;
}

model::Finding NotPlaced(const plan::ContainerPlan& plan, const absl::Status& error,
                         std::string fix) {
  return {model::Reason::kThreadsNotPlaced,
          model::Severity::kWarning,
          plan.container.pod,
          ClaimUidsOf(plan.held),
          absl::StrFormat("the threads of container %s are left as they are: %s",
                          plan.container.name, error.message()),
          std::move(fix)};
}

}  // namespace

model::Outcome Sweeper::Reconcile(const plan::NodePlan& plan, enforce::Trigger trigger) {
  const bool in_full = trigger == enforce::Trigger::kTimer;
  if (in_full) left_over_.clear();
  model::Outcome outcome;
  std::set<std::string_view> current;
  for (const plan::ContainerPlan& one : plan.containers) {
    if (!one.running() || !one.container.has_held_claim()) continue;
    const std::string& id = one.container.id;
    if (!enabled_ || !HasThreadsToPlace(one)) {
      const absl::Status undone = in_full || swept_.contains(id) ? Restore(one) : absl::OkStatus();
      if (!undone.ok()) left_over_.push_back(NotPlaced(one, undone, "restart the container"));
      continue;
    }
    current.insert(id);
    Swept& swept = swept_[id];
    if (in_full) {
      swept.cap_millis.reset();
      swept.census.ListAgain();
    }
    // Those that are nearly due go along, so that all containers share one wake-up.
    if (swept.split != one.wanted.split || clock_.Now() >= swept.at + kPeriod * 3 / 4) {
      swept.at = clock_.Now();
      swept.split = one.wanted.split;
      swept.outcome = Sweep(one, swept);
    }
    if (swept.outcome.ok() || one.ending() ||
        !Groups::Of(cgroups_, one.container.cgroups_path).ok()) {
      continue;
    }
    outcome.findings.push_back(NotPlaced(
        one, swept.outcome,
        absl::IsResourceExhausted(swept.outcome)
            ? "run fewer, or start it with dra-cpu-exec --cpus shared"
            : "the daemon must be privileged, with hostPID, and the container must not manage "
              "cgroups itself"));
  }
  std::erase_if(swept_, [&](const auto& one) { return !current.contains(one.first); });
  std::ranges::copy(left_over_, std::back_inserter(outcome.findings));
  return outcome;
}

Time Sweeper::next_due() const {
  Time due = kNever;
  for (const auto& [id, swept] : swept_) due = std::min(due, swept.at + kPeriod);
  return due;
}

absl::Status Sweeper::Sweep(const plan::ContainerPlan& plan, Swept& swept) const {
  if (!swept.groups || !swept.outcome.ok()) {
    ASSIGN_OR_RETURN(swept.groups, Groups::Of(cgroups_, plan.container.cgroups_path));
    swept.cap_millis.reset();
    swept.placed_for.reset();
  }
  const Groups& groups = *swept.groups;
  const std::vector<std::string> patterns = PatternsOf(plan.held);
  const absl::StatusOr<bool> changed = swept.census.Take(groups, patterns, swept.at);
  // A new worker would never get out from under the cap.
  if (absl::IsResourceExhausted(changed.status())) groups.Cap(0).IgnoreError();
  RETURN_IF_ERROR(changed.status());

  const CpuSet taken = TakenFrom(swept);
  const int64_t bound = plan.wanted.bound_millis;
  const std::tuple conditions(swept.split, taken, bound);
  const bool needs_cap = !swept.cap_millis && IsOverLimit(plan, swept);
  if (!*changed && !needs_cap && swept.placed_for == conditions) return absl::OkStatus();

  ASSIGN_OR_RETURN(const Cpuset cpuset, ReadCpuset(plan));
  swept.cpuset = cpuset.now;
  const bool is_steady = cpuset.now == plan.cpus() && cpuset.now == cpuset.before;
  swept.placed_for = is_steady ? std::optional(conditions) : std::nullopt;

  // Until the cpuset is as planned, workers cannot be told from helpers. Once it is, only threads
  // that the kernel lets ignore it are outside, as io_uring's can be.
  const auto is_outside = [&](const Thread& one) { return !plan.cpus().Contains(one.cpus); };
  const std::vector<Thread>& threads = swept.census.threads();
  if (cpuset.now != plan.cpus() && std::ranges::any_of(threads, is_outside)) {
    return absl::OkStatus();
  }
  const Placement placement = Place(threads, cpuset, swept.split, !patterns.empty(), taken);
  swept.busy = placement.busy;
  const CpuSet with_workers = placement.busy | placement.avoided;

  if (!swept.cap_millis) {
    if (groups.hide_memory_limit() && with_workers.empty() && !needs_cap && !groups.Exist()) {
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(groups.Create());
  }
  absl::Status status;
  for (const Change& change : placement.changes) status.Update(Apply(change, groups));
  if (!placement.changes.empty()) {
    groups.Prune();
    swept.census.ListAgain();
  }

  // Last, so that a new worker is out from under the cap before it falls.
  const int64_t cap = bound > 0 ? bound - plan::MillisOf(with_workers) : 0;
  if (std::exchange(swept.cap_millis, cap) != cap) status.Update(groups.Cap(cap));
  return status;
}

// Containers can share a claim.
CpuSet Sweeper::TakenFrom(const Swept& swept) const {
  CpuSet taken;
  for (const auto& [id, other] : swept_) {
    if (&other != &swept) taken |= other.busy;
  }
  return taken & swept.split.exclusive;
}

// Since the last sweep. Always false in cgroup v1, where the groups are made at once.
bool Sweeper::IsOverLimit(const plan::ContainerPlan& plan, Swept& swept) const {
  const int64_t limit_millis = plan.wanted.bound_millis;
  const absl::StatusOr<std::chrono::microseconds> use =
      cgroups_.ReadUse(plan.container.cgroups_path);
  if (limit_millis == 0 || !use.ok()) return false;
  const auto before = std::exchange(swept.use, std::pair(swept.at, *use));
  return before && (*use - before->second) * 1000 > (swept.at - before->first) * limit_millis;
}

absl::StatusOr<Cpuset> Sweeper::ReadCpuset(const plan::ContainerPlan& plan) const {
  ASSIGN_OR_RETURN(const CpuSet now, cgroups_.ReadCpus(plan.container.cgroups_path));
  const auto swept = swept_.find(plan.container.id);
  const Machine& machine = plan.snapshot->layout->machine;
  return Cpuset{.now = now,
                .before = swept == swept_.end() ? now : swept->second.cpuset.value_or(now),
                .widest = machine.online | machine.offline};
}

absl::Status Sweeper::Undo(const plan::NodePlan& idle) const {
  absl::Status status;
  for (const plan::ContainerPlan& plan : idle.containers) {
    if (!plan.container.has_held_claim()) continue;
    status.Update(Within("the threads of " + plan.container.ToString(), Restore(plan)));
  }
  return status;
}

// The cap goes first, which needs no privilege. A thread can start another while it is being moved,
// so emptying the groups can take a few rounds.
absl::Status Sweeper::Restore(const plan::ContainerPlan& plan) const {
  constexpr int kRounds = 5;
  const absl::StatusOr<Groups> groups = Groups::Of(cgroups_, plan.container.cgroups_path);
  if (!groups.ok() || !groups->Exist()) return absl::OkStatus();
  groups->Cap(0).IgnoreError();  // It may not exist yet, and it goes with its cgroup.
  absl::Status status;
  for (int round = 0; round < kRounds; ++round) {
    ASSIGN_OR_RETURN(std::vector<Thread> threads, groups->List());
    for (Thread& thread : threads) thread.cpus = enforce::AffinityOf(thread.id);
    ASSIGN_OR_RETURN(const Cpuset cpuset, ReadCpuset(plan));
    for (const Thread& thread : threads) RETURN_IF_ERROR(Apply(TakeBack(thread, cpuset), *groups));
    status = groups->Remove();
    if (status.ok()) break;
  }
  return status;
}

}  // namespace dra_cpu::threads
