#include "driver/daemon/daemon.h"

#include <spdlog/spdlog.h>
#include <sys/utsname.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "driver/base/status.h"
#include "driver/claims/change_events.h"
#include "driver/enforce/off_limits.h"
#include "driver/state/shortfalls.h"

namespace dra_cpu::daemon {
namespace {

std::string KernelRelease() {
  utsname names{};
  uname(&names);
  return names.release;
}

}  // namespace

Daemon::Daemon(Settings settings, Surroundings outside)
    : settings_(std::move(settings)),
      outside_(std::move(outside)),
      keeper_(outside_.disk, outside_.watchdog, settings_.paths, settings_.config,
              std::bind_front(&Daemon::OnChange, this)),
      reserved_cpus_(outside_.kubelet_settings, keeper_, outside_.clock),
      outbox_(outside_.clock),
      events_(settings_.node_name, outside_.client, outbox_, outside_.clock),
      health_(outside_.clock),
      loop_(outside_.clock, outside_.watchdog),
      tuner_({outside_.disk, settings_.paths}, settings_.config.tuning),
      claim_files_(keeper_, outside_.disk, settings_.paths, settings_.launcher),
      statuses_([this] { return LastReport(); }, outside_.client, outbox_, outside_.clock),
      warnings_([this] { return LastReport().violations; },
                [this](claims::PodEvent event) { events_.Record(std::move(event)); },
                outside_.clock),
      preparer_(PreparerOptions(), outside_.client, keeper_, outside_.clock),
      upkeep_({settings_.node_name, settings_.paths, settings_.config.memory_nodes,
               settings_.config.pinning == Pinning::kNri},
              keeper_, outside_.client, outbox_, outside_.clock) {}

// Containers are pinned until the last moment, since the next daemon is waiting for the lock.
Daemon::~Daemon() {
  upkeep_.Stop();
  server_.reset();
  outbox_.Stop();
  if (tracker_) keeper_.Checkpoint().IgnoreError();  // The next start does the same.
  outside_.pods.SetListener(nullptr);
  loop_.Stop();
}

absl::Status Daemon::Start(const Machine& machine, const claims::Adoption& adoption) {
  const CpuSet off_limits = settings_.config.pinning == Pinning::kNri
                                ? enforce::ProbeOffLimits(settings_.paths, machine.online)
                                : CpuSet();
  RETURN_IF_ERROR(keeper_.Open(machine, adoption.claims, off_limits));
  const std::shared_ptr<const state::Snapshot> snapshot = keeper_.snapshot();
  if (!adoption.specs.empty()) {
    RETURN_IF_ERROR(keeper_.ReconcileFiles());  // The old specs may go only once the new are there.
    RETURN_IF_ERROR(
        claims::RemoveSuperseded(outside_.disk, settings_.paths, adoption, snapshot->ledger));
  }
  RETURN_IF_ERROR(claim_files_.InstallLauncher());
  StartEnforcing();
  spdlog::info("node {} has CPUs {}: grantable [{}], floor [{}], reserved [{}]; {} claims prepared",
               settings_.node_name, machine.online.ToString(),
               snapshot->layout->allocator.groups().front().grantable.ToString(),
               snapshot->layout->floor.ToString(), snapshot->layout->reserved.ToString(),
               snapshot->ledger.size());

  // A reboot empties the CDI folder. If this fails, the loop tries again and reports it.
  keeper_.ReconcileFiles().IgnoreError();

  if (settings_.reschedule) {
    rescheduler_.emplace(outside_.client, keeper_, outside_.clock,
                         std::bind_front(&Daemon::Record, this));
  }
  // The kubelet fails a pod that is scheduled before the driver is registered, and takes over a
  // minute to try again. So the slices wait for that, though not for a kubelet that is down.
  server_.emplace(
      kubelet::Server::Options{settings_.paths, settings_.node_name, [this] { OnRegistered(); }},
      preparer_, health_, outside_.clock);
  RETURN_IF_ERROR(server_->Listen());
  upkeep_.Start(*tracker_, [this] {
    absl::Status status = reserved_cpus_.Refresh(std::chrono::minutes(1));
    StartPublishing();
    if (pinner_) pinner_->CheckAffinity();
    status.Update(server_->Listen());
    return status;
  });
  return absl::OkStatus();
}

claims::Preparer::Options Daemon::PreparerOptions() {
  return {.node_name = settings_.node_name,
          .host_root = settings_.paths.host_root,
          .refresh_layout = [this] { return reserved_cpus_.Refresh(); },
          .vet = std::bind_front(&tuning::Tuner::Vet, &tuner_),
          .await_runtime =
              [this](Time deadline) {
                return pinner_ ? pinner_->plugin().AwaitConnection(deadline) : absl::OkStatus();
              },
          .await_vacated =
              [this](const state::Claim& claim, Time deadline) {
                return (!pinner_ || pinner_->cpusets().AwaitVacated(claim, deadline)) &&
                       tuner_.AwaitTuned(claim, outside_.clock, deadline);
              },
          .pods = [this] { return outside_.pods.Await({}); },
          .record = std::bind_front(&Daemon::Record, this),
          .no_room =
              [this](const state::Allocation& allocation) {
                if (rescheduler_) rescheduler_->OnRefusal(allocation);
              },
          .prepared = std::bind_front(&Metrics::Prepared, &outside_.metrics),
          .unprepared = std::bind_front(&Metrics::Unprepared, &outside_.metrics)};
}

void Daemon::StartEnforcing() {
  const auto wake = [this] { loop_.Wake(); };
  tracker_.emplace(keeper_.snapshot(),
                   pinning::PolicyOf(settings_.config, KernelRelease(), settings_.pod_uid), wake);
  outside_.pods.SetListener(std::bind_front(&pinning::Tracker::SetPods, &*tracker_));
  std::vector<enforce::Enforcer*> enforcers;
  if (settings_.config.pinning == Pinning::kNri) {
    const auto warn_pod = [this](const state::ObjectRef& pod, pinning::PodWarning warning) {
      events_.Record({pod, claims::Severity::kWarning, std::string(warning.reason),
                      std::move(warning.message)});
    };
    pinner_.emplace(
        enforce::Pinner::Options{
            .paths = settings_.paths,
            .own_pod_uid = settings_.pod_uid,
            .wake = wake,

            .warn_pod = warn_pod,
            .answered = std::bind_front(&Metrics::NriHandled, &outside_.metrics)},
        *tracker_, outside_.stall_guard, outside_.disk, outside_.clock, outside_.watchdog);
    enforcers = pinner_->enforcers();
    enforcers.push_back(&warnings_);
  }
  enforcers.push_back(&statuses_);
  enforcers.push_back(&claim_files_);
  std::ranges::copy(tuner_.enforcers(), std::back_inserter(enforcers));
  const auto plan = [this] {
    pinning::NodePlan next = tracker_->Plan();
    keeper_.SetIdleClaims(next.IdleClaims());
    return next;
  };
  loop_.Start(plan, enforcers);
}

// The first slices already leave out the CPUs that the kubelet reserves.
void Daemon::OnRegistered() {
  reserved_cpus_.Invalidate();
  outbox_.Post("the kubelet's reserved CPUs", [this] {
    reserved_cpus_.Refresh().IgnoreError();  // The upkeep tries again, and reports it.
    StartPublishing();
    return absl::OkStatus();
  });
}

void Daemon::StartPublishing() {
  const MutexLock lock(publisher_mutex_);
  if (publisher_) return;
  publisher_.emplace(outside_.client, outside_.clock, settings_.node_name,
                     settings_.config.publish_node_allocatable_mapping, keeper_.snapshot());
}

void Daemon::OnChange(const state::Change& change) {
  if (tracker_) tracker_->SetSnapshot(change.after);
  {
    const MutexLock lock(publisher_mutex_);
    if (publisher_) publisher_->Update(change.after);
  }
  if (change.after->layout != change.before.layout || !change.before.stranded.empty()) {
    health_.Set(kubelet::ProblemsOf(*change.after));
  }
  for (claims::PodEvent& event : claims::EventsOf(change, *outside_.pods.known()))
    Record(std::move(event));
  for (const state::Claim* claim : claims::NewGrants(change)) {
    outside_.metrics.Granted(claim->cpus().size());
  }
  outside_.metrics.Moved(change.moved.size());
  upkeep_.Wake();
}

void Daemon::Record(claims::PodEvent event) {
  spdlog::log(
      event.severity == claims::Severity::kNormal ? spdlog::level::info : spdlog::level::warn,
      "pod {}: {}", event.pod.ToString(), event.message);
  events_.Record(std::move(event));
}

enforce::Report Daemon::LastReport() const {
  const std::shared_ptr<const state::Snapshot> snapshot = keeper_.snapshot();
  enforce::Report report =
      pinner_ ? pinner_->LastReport()
              : enforce::Report{.blind = "pinning is off",
                                .pool = pinning::DecideSharedCpus(*snapshot, {}).pool};
  report.untuned = tuner_.shortfalls(*snapshot);
  return report;
}

std::vector<Condition> Daemon::Conditions() const {
  std::vector<Condition> conditions = {{"kubelet", Message(server_->registration())}};
  {
    const MutexLock lock(publisher_mutex_);
    conditions.push_back({"slices", publisher_ ? Message(publisher_->health())
                                               : "the ResourceSlices wait for the kubelet"});
  }
  if (pinner_) conditions.push_back({"runtime", Message(pinner_->plugin().status())});
  absl::Status state = outside_.watchdog.Progress();
  state.Update(upkeep_.status());
  state.Update(loop_.outcome().error);
  conditions.push_back({"state", Message(state)});
  return conditions;
}

Vitals Daemon::vitals() {
  return {.snapshot = keeper_.snapshot(),
          .ready = std::ranges::all_of(Conditions(), &std::string::empty, &Condition::problem),
          .runtime = LastReport(),
          .cri_connected = pinner_ && pinner_->cri().reachable().ok(),
          .drifts = pinner_ ? pinner_->cpusets().drift_count() : 0,
          .failing_statuses = statuses_.failing()};
}

Report Daemon::Describe() {
  const std::shared_ptr<const state::Snapshot> snapshot = keeper_.snapshot();
  Report report{.version = DRA_CPU_VERSION,
                .node_name = settings_.node_name,
                .pinning = settings_.config.pinning,
                .reserved = snapshot->layout->reserved | snapshot->layout->off_limits,
                .floor = snapshot->layout->floor,
                .conditions = Conditions(),
                .pods_problem = Message(outside_.stall_guard.status()),
                .warnings = loop_.outcome().warnings,
                .runtime = pinner_ ? pinner_->FreshReport() : LastReport()};
  if (pinner_) {
    report.cri_problem = Message(pinner_->cri().reachable());
    report.inherited_affinity = pinner_->inherited_affinity();
  }
  if (const CpuSet lost = snapshot->layout->off_limits - snapshot->layout->reserved;
      !lost.empty()) {
    report.warnings.push_back(absl::StrFormat(
        "the kubepods cgroup lacks CPUs %s, so they are not offered; give them to that cgroup, or "
        "list them in reservedCPUs",
        lost.ToString()));
  }
  for (const enforce::Shortfall& shortfall : tuner_.shortfalls(*snapshot)) {
    report.warnings.push_back(shortfall.message);
  }
  const auto warn = [&](const std::string& uid, const std::string& warning) {
    report.warnings.push_back("claim " + snapshot->ledger.at(uid)->ref.ToString() + " " + warning);
  };
  for (const auto& [uid, lost] : snapshot->stranded) {
    warn(uid, StrandingWarning(*snapshot->layout, *snapshot->ledger.at(uid), lost));
  }
  for (const auto& [uid, warning] : MemoryWarnings(*snapshot)) warn(uid, warning);
  return report;
}

}  // namespace dra_cpu::daemon
