#include "driver/enforce/cpusets.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "driver/base/status.h"
#include "driver/enforce/affinity.h"

namespace dra_cpu::enforce {
namespace {

using plan::ContainerPlan;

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

// How soon a cgroup that was wrong or unreadable is visited again, though nothing has changed.
constexpr std::chrono::seconds kRevisitDelay(1);

constexpr int kUndoAttempts = 3;

bool Differs(const absl::StatusOr<CpuSet>& read, const CpuSet& wanted) {
  return read.ok() && *read != wanted;
}

}  // namespace

Cpusets::Cpusets(const Cgroups& cgroups, cri::Client& client, plan::Inputs& inputs,
                 const Clock& clock, std::function<void()> wake)
    : cgroups_(cgroups),
      client_(client),
      inputs_(inputs),
      clock_(clock),
      intrusions_(clock),
      updates_(client, inputs, clock, std::move(wake)) {}

Observation Cpusets::Reconcile(const std::shared_ptr<const plan::NodePlan>& plan, Trigger trigger) {
  Observation seen{.plan = plan};
  const std::optional<plan::Update> in_flight = updates_.in_flight();
  std::map<std::string, History> before = std::exchange(histories_, {});
  std::map<std::string, RuntimeUpdates::Need> needs;
  for (const ContainerPlan& one : plan->containers) {
    const std::string& id = one.container.id;
    History& history = histories_[id] = std::move(before[id]);
    if (FindsSandbox(one, history)) {  // The next plan, which follows at once, is for its pod.
      history.visit = {.cpus = cgroups_.ReadPodCpus(one.container.cgroups_path)};
      seen.incoming |= history.visit->cpus.value_or(CpuSet());
      continue;
    }
    if (trigger != Trigger::kChange || !history.visit || !StillHolds(*history.visit, one)) {
      history.visit = Apply(one, history, trigger);
    }
    if (const auto need = NeedOf(one, *history.visit)) needs[id] = *need;
    if (in_flight && in_flight->container_id == id) {
      seen.incoming |= in_flight->resources.cpus - one.wanted.resources.cpus;
    }
  }
  if (!client_.reachable().ok()) needs.clear();  // NRI's replies carry them instead.
  updates_.SetNeeds(needs);

  for (const ContainerPlan& one : plan->containers) {
    History& history = histories_[one.container.id];
    seen.readings.push_back(Judge(one, needs.contains(one.container.id), history));
    seen.repairing |= history.wrong_since && seen.readings.back().cause.empty();
  }
  // Once seen it is kept, since it cannot be seen while the pool is no wider than it.
  if (trigger != Trigger::kChange && !inputs_.policy().own_pod_uid.empty())
    inherited_affinity_ |= InheritedAffinity();
  seen.inherited_affinity = inherited_affinity_;
  seen.drifts = drifts_;
  seen.news = intrusions_.Take(*plan);
  seen.intrusions = intrusion_count_ += seen.news.size();
  seen.hung_update = updates_.Hang();
  return seen;
}

// A running container whose cgroup is unused runs elsewhere, and that cgroup verifies nothing.
bool Cpusets::FindsSandbox(const ContainerPlan& plan, History& history) {
  if (!plan.running() || plan.container.sandboxed || history.has_run) return false;
  history.has_run = !cgroups_.HasNeverRun(plan.container.cgroups_path);
  if (!history.has_run) inputs_.MarkSandboxed(plan.container.id);
  return !history.has_run;
}

bool Cpusets::StillHolds(const Visit& visit, const ContainerPlan& plan) const {
  const bool was_right = visit.cpus.ok() && *visit.cpus == visit.wanted_cpus && !visit.mems_differ;
  return visit.revision == plan.container.revision && visit.wanted_cpus == plan.cpus() &&
         visit.wanted_resources == plan.wanted.resources &&
         (was_right || clock_.Now() < visit.at + kRevisitDelay);
}

// Reads the container's cgroup, and writes it if it differs.
Cpusets::Visit Cpusets::Apply(const ContainerPlan& plan, History& history, Trigger trigger) {
  const plan::Container& container = plan.container;
  const CpuSet& wanted = plan.cpus();
  // The limit comes back before the shared CPUs do. If this fails, the runtime's update brings it.
  if (const int64_t quota = plan.wanted.resources.quota_micros; quota > 0) {
    cgroups_.WriteQuota(container.cgroups_path, quota).IgnoreError();
  }
  // Memory nodes are left to the runtime: writing them waits until the pages have moved.
  const CpuSet& mems = plan.wanted.resources.mems;
  Visit visit{.at = clock_.Now(),
              .revision = container.revision,
              .wanted_cpus = wanted,
              .wanted_resources = plan.wanted.resources,
              .cpus = cgroups_.ReadCpusOf(container),
              .mems_differ = !mems.empty() && plan.takes_updates() &&
                             Differs(cgroups_.ReadMems(container.cgroups_path), mems)};
  if (!Differs(visit.cpus, wanted)) {
    if (trigger == Trigger::kTimer) history.drifts = 0;
    return visit;
  }
  if (std::exchange(history.verified, std::nullopt) == wanted &&
      !IsOwnEarlierValue(container.id, *visit.cpus)) {
    if (++history.drifts <= kLastingDrifts) {
      spdlog::warn("container {} was moved to CPUs {} by something else; putting it back on {}",
                   container.ToString(), visit.cpus->ToString(), wanted.ToString());
    }
    if (history.drifts == 1) intrusions_.Note(plan, *visit.cpus, history.visit->at);
    history.drifted_to = *visit.cpus;
    ++drifts_;
    // If the change came through systemd, systemd repeats it until the runtime gives it our value.
    inputs_.RequireUpdate(container.id);
  } else if (!history.visit && plan.running() &&
             container.pod.uid != inputs_.policy().own_pod_uid) {
    // The daemon's own container cannot but start with no daemon.
    intrusions_.Note(plan, *visit.cpus, std::nullopt);
  }
  visit.write = cgroups_.WriteCpusOf(container, wanted);
  if (visit.write.ok()) visit.cpus = cgroups_.ReadCpusOf(container);
  return visit;
}

// The runtime may apply one of our updates after the plan has moved on. An update is recorded
// before it stops being in flight, so this order cannot miss it.
bool Cpusets::IsOwnEarlierValue(const std::string& id, const CpuSet& cpus) const {
  const std::optional<plan::Update> update = updates_.in_flight();
  if (update && update->container_id == id && update->resources.cpus == cpus) return true;
  const std::optional<ContainerPlan> now = inputs_.PlanOf(id);
  return now && !now->container.sandboxed && now->container.stored.cpus == cpus;
}

std::optional<RuntimeUpdates::Need> Cpusets::NeedOf(const ContainerPlan& plan, const Visit& visit) {
  if (!plan.takes_updates()) return std::nullopt;
  const plan::Resources& wanted = plan.wanted.resources;
  if (Differs(visit.cpus, wanted.cpus) || visit.mems_differ) return RuntimeUpdates::Need{wanted};
  if (plan.stored_as_wanted()) return std::nullopt;
  if (!visit.cpus.ok() || plan.container.has_held_claim()) return RuntimeUpdates::Need{wanted};
  const CpuSet& stored = plan.container.stored.cpus;
  const bool only_widens =
      !plan.container.update_required && !stored.empty() && wanted.cpus.Contains(stored);
  return RuntimeUpdates::Need{wanted, only_widens ? kWideningDelay : kNarrowingDelay};
}

Reading Cpusets::Judge(const ContainerPlan& plan, bool needs_update, History& history) {
  const Visit& visit = *history.visit;
  Reading reading{.being_updated = needs_update && !updates_.LastAttempt(plan.container.id)};
  if (visit.cpus.ok()) reading.cpus = *visit.cpus;
  if (!plan.running()) return reading;
  if (reading.cpus == plan.cpus()) {
    history.verified = reading.cpus;
    history.wrong_since.reset();
    if (history.drifts < kLastingDrifts) return reading;
    return {.cpus = history.drifted_to,
            .cause = "something else keeps writing its cgroup's cpuset",
            .fix = "find and stop it"};
  }
  const Time now = clock_.Now();
  if (!history.wrong_since) history.wrong_since = now;
  if (now - *history.wrong_since < (reading.being_updated ? kQueuedRepairTime : kRepairTime)) {
    return reading;
  }
  if (reading.cpus && !needs_update)
    inputs_.RequireUpdate(plan.container.id);  // For NRI's next reply.
  std::tie(reading.cause, reading.fix) = Diagnose(plan, visit);
  return reading;
}

// Returns the cause and the fix.
std::pair<std::string, std::string> Cpusets::Diagnose(const ContainerPlan& plan,
                                                      const Visit& visit) const {
  if (const absl::Status& error = visit.cpus.status(); !error.ok()) {
    return {Message(error), absl::IsFailedPrecondition(error)
                                ? "configure the runtime to use that cgroup"
                                : "--host-root must hold the host's sys/fs/cgroup"};
  }
  const CpuSet& wanted = plan.cpus();
  if (const auto allowed = cgroups_.ReadPodCpus(plan.container.cgroups_path);
      !plan.container.sandboxed && allowed.ok() && !allowed->Contains(wanted)) {
    return {"its pod's cgroup lacks CPUs " + (wanted - *allowed).ToString(),
            "give them to that cgroup and its parents"};
  }
  const std::string write =
      visit.write.ok() ? "writing its cgroup has no effect" : Message(visit.write);
  if (plan.container.sandboxed) return {write, "the daemon must be able to write its pod's cgroup"};
  if (plan.ending()) return {write + ", and its pod is ending", "wait for that"};
  if (const absl::Status cri = client_.reachable(); !cri.ok())
    return {write + ", and " + Message(cri), ""};
  const std::optional<absl::Status> update = updates_.LastAttempt(plan.container.id);
  const std::string runtime = !update        ? "has not answered its update"
                              : update->ok() ? "accepts an update but does not apply it"
                                             : "fails its update: " + Message(*update);
  return {absl::StrFormat("%s, and the runtime %.300s", write, runtime), "see the runtime's log"};
}

absl::Status Cpusets::Undo(const plan::NodePlan& idle) {
  absl::Status status;
  for (const ContainerPlan& plan : idle.containers) {
    History history;
    const Visit visit = Apply(plan, history, Trigger::kTimer);
    if (plan.container.sandboxed || plan.ending()) continue;
    if (plan.stored_as_wanted() && !Differs(visit.cpus, plan.cpus())) continue;
    const plan::Update update{plan.container.id, plan.wanted.resources};
    absl::Status outcome;
    for (int tries = 0; tries < kUndoAttempts; ++tries) {
      outcome = client_.Update(update, {});
      if (outcome.ok() || absl::IsDeadlineExceeded(outcome)) break;
    }
    if (outcome.ok()) inputs_.RecordStored(update);
    if (absl::IsNotFound(outcome)) inputs_.Remove(plan.container.id);
    if (!absl::IsNotFound(outcome)) status.Update(Within(plan.container.ToString(), outcome));
  }
  return status;
}

}  // namespace dra_cpu::enforce
