#include "driver/enforce/cpusets.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "driver/base/status.h"

namespace dra_cpu::enforce {
namespace {

using pinning::ContainerPlan;

// How long a repair may take before it is reported, and how long if the runtime has yet to answer.
constexpr std::chrono::seconds kRepairTime(3);
constexpr std::chrono::seconds kQueuedRepairTime(12);

// A cpuset that is changed this often in a row has another owner, whom no repair will stop.
constexpr int kLastingDrifts = 3;

// How long the runtime's spec may lag behind a plain container's cgroup. The first leaves the pod
// that caused the change time to start. The second is for a pool that has grown: it often shrinks
// back before long, and then no update is needed at all.
constexpr std::chrono::seconds kNarrowingDelay(2);
constexpr std::chrono::seconds kWideningDelay(30);

constexpr int kUndoAttempts = 3;

bool Differs(const absl::StatusOr<CpuSet>& read, const CpuSet& wanted) {
  return read.ok() && *read != wanted;
}

}  // namespace

Cpusets::Cpusets(const Cgroups& cgroups, cri::Client& client, pinning::Tracker& tracker,
                 const Clock& clock, std::function<void()> wake)
    : cgroups_(cgroups),
      client_(client),
      tracker_(tracker),
      clock_(clock),
      wake_(std::move(wake)),
      updates_(client, tracker, clock, wake_) {}

Outcome Cpusets::Reconcile(const std::shared_ptr<const pinning::NodePlan>& plan, Trigger trigger) {
  const Time began = clock_.Now();
  auto seen = std::make_shared<pinning::Observation>(pinning::Observation{.plan = plan});
  const std::optional<pinning::Update> in_flight = updates_.in_flight();

  std::map<std::string, History> before = std::exchange(histories_, {});
  std::map<std::string, RuntimeUpdates::Need> needs;
  std::vector<Attempt> attempts;
  for (const ContainerPlan& one : plan->containers) {
    const std::string& id = one.container.id;
    History& history = histories_[id] = std::move(before[id]);
    if (FindsSandbox(one, history)) {  // The next plan, which follows at once, is for its pod.
      attempts.push_back({.cpus = cgroups_.ReadPodCpus(one.container.cgroups_path)});
      seen->incoming |= attempts.back().cpus.value_or(CpuSet());
      continue;
    }
    attempts.push_back(Apply(one, history, trigger));
    if (const auto need = NeedOf(one, attempts.back())) needs[id] = *need;
    if (in_flight && in_flight->container_id == id) {
      seen->incoming |= in_flight->resources.cpus - one.wanted.resources.cpus;
    }
  }
  if (!client_.reachable().ok()) needs.clear();  // NRI's replies carry them instead.
  updates_.SetNeeds(needs);

  Outcome outcome;
  for (size_t i = 0; i < attempts.size(); ++i) {
    const std::string& id = plan->containers[i].container.id;
    History& history = histories_[id];
    seen->readings.push_back(Judge(plan->containers[i], attempts[i], needs.contains(id), history));
    outcome.unfinished |= history.wrong_since && seen->readings.back().fault.empty();
  }
  const MutexLock lock(mutex_);
  observation_ = std::move(seen);
  observed_from_ = began;
  observed_.Notify();
  return outcome;
}

// A running container whose cgroup is unused runs elsewhere, and that cgroup verifies nothing.
bool Cpusets::FindsSandbox(const ContainerPlan& plan, History& history) {
  if (!plan.running() || plan.container.sandboxed || history.has_run) return false;
  history.has_run = !cgroups_.HasNeverRun(plan.container.cgroups_path);
  if (!history.has_run) tracker_.MarkSandboxed(plan.container.id);
  return !history.has_run;
}

// Reads the container's cgroup, and writes it if it differs.
Cpusets::Attempt Cpusets::Apply(const ContainerPlan& plan, History& history, Trigger trigger) {
  const pinning::Container& container = plan.container;
  const CpuSet& wanted = plan.cpus();
  // The limit comes back before the shared CPUs do. If this fails, the runtime's update brings it.
  if (const int64_t quota = plan.wanted.resources.quota_micros; quota > 0) {
    cgroups_.WriteQuota(container.cgroups_path, quota).IgnoreError();
  }
  Attempt attempt{.cpus = cgroups_.ReadCpusOf(container)};
  if (!Differs(attempt.cpus, wanted)) {
    if (trigger == Trigger::kTimer) history.drifts = 0;
    return attempt;
  }
  if (std::exchange(history.verified, std::nullopt) == wanted &&
      !IsOwnEarlierValue(container.id, *attempt.cpus)) {
    if (++history.drifts <= kLastingDrifts) {
      spdlog::warn("container {} was moved to CPUs {} by something else; putting it back on {}",
                   container.ToString(), attempt.cpus->ToString(), wanted.ToString());
    }
    history.drifted_to = *attempt.cpus;
    ++drift_count_;
    tracker_.Doubt(container.id);  // systemd may have been told, and would do it again.
    wake_();
  }
  attempt.write = cgroups_.WriteCpusOf(container, wanted);
  if (attempt.write.ok()) attempt.cpus = cgroups_.ReadCpusOf(container);
  return attempt;
}

// The runtime may apply one of our updates after the plan has moved on. An update is recorded
// before it stops being in flight, so this order cannot miss it.
bool Cpusets::IsOwnEarlierValue(const std::string& id, const CpuSet& cpus) const {
  const std::optional<pinning::Update> update = updates_.in_flight();
  if (update && update->container_id == id && update->resources.cpus == cpus) return true;
  const std::optional<ContainerPlan> now = tracker_.PlanOf(id);
  return now && !now->container.sandboxed && now->container.stored.cpus == cpus;
}

std::optional<RuntimeUpdates::Need> Cpusets::NeedOf(const ContainerPlan& plan,
                                                    const Attempt& attempt) const {
  if (!plan.takes_updates()) return std::nullopt;
  const pinning::Resources& wanted = plan.wanted.resources;
  // Memory nodes are left to the runtime: writing them waits until the pages have moved.
  const bool cgroup_differs =
      Differs(attempt.cpus, wanted.cpus) ||
      (!wanted.mems.empty() &&
       Differs(cgroups_.ReadMems(plan.container.cgroups_path), wanted.mems));
  if (cgroup_differs) return RuntimeUpdates::Need{wanted};
  if (plan.stored_as_wanted()) return std::nullopt;
  if (!attempt.cpus.ok() || plan.container.has_held_claim()) return RuntimeUpdates::Need{wanted};
  const CpuSet& stored = plan.container.stored.cpus;
  const bool only_widens =
      !plan.container.in_doubt && !stored.empty() && wanted.cpus.Contains(stored);
  return RuntimeUpdates::Need{wanted, only_widens ? kWideningDelay : kNarrowingDelay};
}

pinning::Reading Cpusets::Judge(const ContainerPlan& plan, const Attempt& attempt,
                                bool needs_update, History& history) {
  pinning::Reading reading{.being_updated =
                               needs_update && !updates_.LastAttempt(plan.container.id)};
  if (attempt.cpus.ok()) reading.cpus = *attempt.cpus;
  if (!plan.running()) return reading;
  if (reading.cpus == plan.cpus()) {
    history.verified = reading.cpus;
    history.wrong_since.reset();
    if (history.drifts < kLastingDrifts) return reading;
    return {.cpus = history.drifted_to,
            .fault = "something else keeps writing its cgroup's cpuset; find and stop it"};
  }
  const Time now = clock_.Now();
  if (!history.wrong_since) history.wrong_since = now;
  if (now - *history.wrong_since < (reading.being_updated ? kQueuedRepairTime : kRepairTime)) {
    return reading;
  }
  if (reading.cpus && !needs_update) tracker_.Doubt(plan.container.id);  // For NRI's next reply.
  reading.fault = Diagnose(plan, attempt);
  return reading;
}

std::string Cpusets::Diagnose(const ContainerPlan& plan, const Attempt& attempt) const {
  if (absl::IsFailedPrecondition(attempt.cpus.status())) return Message(attempt.cpus.status());
  if (!attempt.cpus.ok()) {
    return Message(attempt.cpus.status()) + "; --host-root must hold the host's sys/fs/cgroup";
  }
  const CpuSet& wanted = plan.cpus();
  if (const auto allowed = cgroups_.ReadPodCpus(plan.container.cgroups_path);
      !plan.container.sandboxed && allowed.ok() && !allowed->Contains(wanted)) {
    return absl::StrFormat(
        "its pod's cgroup lacks CPUs %s; give them to that cgroup and its parents",
        (wanted - *allowed).ToString());
  }
  const std::string write =
      attempt.write.ok() ? "writing its cgroup has no effect" : Message(attempt.write);
  if (plan.container.sandboxed)
    return write + "; the daemon must be able to write its pod's cgroup";
  if (plan.ending()) return write + ", and its pod is ending; wait for that";
  if (const absl::Status cri = client_.reachable(); !cri.ok())
    return write + ", and " + Message(cri);
  const std::optional<absl::Status> update = updates_.LastAttempt(plan.container.id);
  const std::string runtime = !update        ? "has not answered its update"
                              : update->ok() ? "accepts an update but does not apply it"
                                             : "fails its update: " + Message(*update);
  return absl::StrFormat("%s, and the runtime %.300s; see the runtime's log", write, runtime);
}

absl::Status Cpusets::Undo(const pinning::NodePlan& idle) {
  absl::Status status;
  for (const ContainerPlan& plan : idle.containers) {
    History history;
    const Attempt attempt = Apply(plan, history, Trigger::kTimer);
    if (plan.container.sandboxed || plan.ending()) continue;
    if (plan.stored_as_wanted() && !Differs(attempt.cpus, plan.cpus())) continue;
    const pinning::Update update{plan.container.id, plan.wanted.resources};
    absl::Status outcome;
    for (int tries = 0; tries < kUndoAttempts; ++tries) {
      outcome = client_.Update(update, {});
      if (outcome.ok() || absl::IsDeadlineExceeded(outcome)) break;
    }
    if (outcome.ok()) tracker_.RecordStored(update);
    if (absl::IsNotFound(outcome)) tracker_.Remove(plan.container.id);
    if (!absl::IsNotFound(outcome)) status.Update(Within(plan.container.ToString(), outcome));
  }
  return status;
}

std::shared_ptr<const pinning::Observation> Cpusets::observation() const {
  const MutexLock lock(mutex_);
  return observation_;
}

std::shared_ptr<const pinning::Observation> Cpusets::Observe(Time deadline) {
  const Time asked = clock_.Now();
  const uint64_t revision = tracker_.revision();  // A pass can begin now on an older plan.
  wake_();
  const auto is_fresh = [&] {
    const MutexLock lock(mutex_);
    return observed_from_ >= asked && observation_->plan->revision >= revision;
  };
  clock_.Await(observed_, is_fresh, {}, deadline);
  return observation();
}

bool Cpusets::AwaitVacated(const state::Claim& claim, Time deadline) {
  const auto is_vacated = [&] {
    const std::shared_ptr<const pinning::Observation> seen = observation();
    return seen && IsVacated(*seen, claim);
  };
  return clock_.Await(observed_, is_vacated, {}, deadline);
}

}  // namespace dra_cpu::enforce
