#include "driver/daemon/daemon.h"

#include <spdlog/spdlog.h>
#include <sys/utsname.h>

#include <functional>
#include <utility>

#include "driver/base/status.h"
#include "driver/enforce/off_limits.h"
#include "driver/prepare/pinned_containers.h"
#include "driver/runtime/cpu_manager.h"
#include "driver/status/assess.h"

namespace dra_cpu::daemon {
namespace {

using model::Part;

std::string KernelRelease() {
  utsname names{};
  uname(&names);
  return names.release;
}

nri::EventHandler::Hooks HooksFor(enforce::LiveFiles& live_files, Worker& files,
                                  publish::Metrics& metrics, prepare::AutoClaims* auto_claims) {
  live_files.spares().Restock(0).IgnoreError();  // The loop tries again, and reports it.
  const auto take_live_folder = [&](const plan::Split& split) {
    std::string folder = live_files.spares().Take(split);
    files.Post("a new holder's files", {}, [&live_files] {
      live_files.FillTaken();
      return kNever;
    });
    return folder;
  };
  nri::EventHandler::Hooks hooks{
      .take_live_folder = take_live_folder,
      .answered = std::bind_front(&publish::Metrics::NriHandled, &metrics)};
  if (auto_claims != nullptr) {
    hooks.await_claim = std::bind_front(&prepare::AutoClaims::AwaitClaim, auto_claims);
  }
  return hooks;
}

// They are read before the first pass, which would move them to the pool.
std::vector<model::Claim> ClaimsOfPinnedContainers(const Settings& settings) {
  if (!settings.config.auto_claims.enabled) return {};
  const auto containers = cri::Client(settings.paths.cri_socket, settings.pod_uid).InspectAll();
  if (containers.ok()) return prepare::ClaimsOfPinned(*containers, settings.node_name);
  spdlog::warn("containers that are pinned already may get other CPUs: {}",
               Message(containers.status()));
  return {};
}

}  // namespace

PinningParts::PinningParts(const Settings& settings, const Dependencies& given,
                           plan::Inputs& inputs, enforce::Loop& loop, Worker& files,
                           prepare::AutoClaims* auto_claims)
    : cgroups(settings.paths.host_root),
      live_files(given.disk, settings.paths, cgroups),
      connections(settings.paths, settings.pod_uid,
                  HooksFor(live_files, files, given.metrics, auto_claims), inputs,
                  given.stall_guard, given.board, given.clock, given.watchdog),
      cpusets(cgroups, connections.cri(), inputs, given.clock, [&loop] { loop.Wake(); }),
      pod_quotas(cgroups),
      sweeper(cgroups, given.clock, settings.config.tuning.threads) {}

Daemon::Daemon(Settings settings, Dependencies given)
    : settings_(std::move(settings)),
      given_(std::move(given)),
      outbox_(given_.clock),
      ledger_worker_("ledger", given_.clock),
      files_worker_("live-files", given_.clock),
      writer_(given_.disk, given_.watchdog, settings_.paths, settings_.config,
              std::bind_front(&Daemon::OnChange, this)),
      loop_(given_.board, given_.clock, given_.watchdog),
      claim_files_(writer_, given_.disk, settings_.paths, settings_.launcher),
      tuning_({given_.disk, settings_.paths}, settings_.config.tuning),
      events_(settings_.node_name, given_.client, outbox_, given_.clock),
      statuses_(given_.client, outbox_, given_.board, given_.clock),
      pod_statuses_(given_.client, outbox_, given_.clock),
      slices_(given_.client, writer_, given_.board, given_.clock, settings_.node_name,
              settings_.config.publish_node_allocatable_mapping),
      reserved_cpus_(given_.kubelet_config, writer_, given_.clock),
      promises_(given_.client, settings_.node_name),
      rescheduler_(given_.client, writer_, outbox_, events_, given_.clock),
      preparer_(
          settings_.node_name, settings_.paths,
          {given_.client, given_.pods, writer_, reserved_cpus_, promises_, given_.feed, events_,
           given_.metrics, settings_.reschedule ? &rescheduler_ : nullptr, given_.clock}) {}

// Containers are pinned until the last moment, since the next daemon is waiting for the lock.
Daemon::~Daemon() {
  ledger_worker_.Stop();
  server_.reset();
  if (auto_claims_) auto_claims_->Stop();
  outbox_.Stop();
  if (inputs_) writer_.Checkpoint().IgnoreError();  // The next start does the same.
  if (host_worker_) host_worker_->Stop();
  if (threads_worker_) threads_worker_->Stop();
  given_.pods.SetListener(nullptr);
  loop_.Stop();
  files_worker_.Stop();
}

absl::Status Daemon::Start(const Machine& machine, const migrate::Adoption& adoption) {
  RETURN_IF_ERROR(OpenLedger(machine, adoption));
  RETURN_IF_ERROR(claim_files_.InstallLauncher());
  inputs_.emplace(writer_.snapshot(),
                  plan::PolicyOf(settings_.config, KernelRelease(), settings_.pod_uid),
                  [this] { loop_.Wake(); });
  given_.pods.SetListener(std::bind_front(&plan::Inputs::SetPods, &*inputs_));
  ledger_sync_.emplace(settings_.node_name, settings_.paths,
                       prepare::LedgerSync::Parts{writer_, *inputs_, given_.client, outbox_,
                                                  ledger_worker_, given_.board, given_.clock});
  const auto is_automatic = [](const auto& entry) { return entry.second->automatic(); };
  if (settings_.config.auto_claims.enabled ||
      std::ranges::any_of(writer_.snapshot()->ledger, is_automatic)) {
    auto_claims_.emplace(
        settings_.node_name, settings_.paths,
        prepare::AutoClaims::Parts{given_.client, given_.pods, writer_, *inputs_, reserved_cpus_,
                                   promises_, given_.feed, events_, given_.board, given_.clock});
  }
  StartLoop();

  // A reboot empties the CDI folder. If this fails, the loop tries again and reports it.
  writer_.ReconcileFiles().IgnoreError();

  const auto on_registered = [this] {
    policy_unknown_ = true;
    reserved_cpus_.Invalidate();
    SyncWithKubelet({});
  };
  server_.emplace(prepare::Server::Options{settings_.paths, settings_.node_name, on_registered},
                  preparer_, given_.feed, given_.board, given_.clock);
  RETURN_IF_ERROR(server_->Listen());
  SyncWithKubelet(prepare::LedgerSync::kPeriod);
  ledger_sync_->Wake();
  return absl::OkStatus();
}

absl::Status Daemon::OpenLedger(const Machine& machine, const migrate::Adoption& adoption) {
  const bool pins = settings_.config.pinning == Pinning::kNri;
  std::vector<model::Claim> adopted = ClaimsOfPinnedContainers(settings_);
  adopted.insert(adopted.end(), adoption.claims.begin(), adoption.claims.end());
  RETURN_IF_ERROR(
      writer_.Open(machine, adopted,
                   pins ? enforce::ProbeOffLimits(settings_.paths, machine.online) : CpuSet()));
  const std::shared_ptr<const ledger::Snapshot> snapshot = writer_.snapshot();
  spdlog::info("node {} has CPUs {}: grantable [{}], floor [{}], reserved [{}]; {} claims prepared",
               settings_.node_name, machine.online.ToString(),
               snapshot->layout->allocator.groups().front().grantable.ToString(),
               snapshot->layout->floor.ToString(), snapshot->layout->reserved.ToString(),
               snapshot->ledger.size());
  if (adoption.specs.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(writer_.ReconcileFiles());  // The old specs may go only once the new are there.
  return migrate::RemoveSuperseded(given_.disk, settings_.paths, adoption, snapshot->ledger);
}

void Daemon::StartLoop() {
  // Without the rights, tuning touches nothing that could block.
  Worker& host =
      settings_.config.tuning.enabled ? host_worker_.emplace("host", given_.clock) : files_worker_;
  enforce::Loop::Setup setup{.inputs = &*inputs_,
                             .background = {{Part::kClaimFiles, &claim_files_, &ledger_worker_},
                                            {Part::kTuning, &tuning_, &host},
                                            {Part::kUsage, &given_.meter, &files_worker_}},
                             .on_pass = std::bind_front(&Daemon::OnPass, this)};
  if (settings_.config.pinning == Pinning::kNri) {
    PinningParts& parts = pinning_.emplace(settings_, given_, *inputs_, loop_, files_worker_,
                                           auto_claims_ ? &*auto_claims_ : nullptr);
    setup.cpusets = &parts.cpusets;
    setup.pod_quotas = &parts.pod_quotas;
    setup.background.push_back({Part::kLiveFiles, &parts.live_files, &files_worker_});
    Worker& sweeps = settings_.config.tuning.threads
                         ? threads_worker_.emplace("threads", given_.clock)
                         : files_worker_;
    setup.background.push_back({Part::kThreads, &parts.sweeper, &sweeps});
  }
  loop_.Start(std::move(setup));
}

// The kubelet fails a pod that is scheduled before the driver is registered, and takes over a
// minute to try again. So the slices wait for that, though not for a kubelet that is down. The
// first ones already leave out the CPUs that the kubelet reserves.
void Daemon::SyncWithKubelet(Duration delay) {
  ledger_worker_.Post("the kubelet", delay, [this] {
    CheckKubeletPolicy();
    absl::Status status = reserved_cpus_.Refresh(std::chrono::minutes(1));
    slices_.Start();
    status.Update(server_->Listen());
    if (given_.board.Set(Part::kKubeletSync, {status})) spdlog::error("{}", Message(status));
    return given_.clock.Now() + prepare::LedgerSync::kPeriod;
  });
}

void Daemon::CheckKubeletPolicy() {
  if (!pinning_ || !policy_unknown_.exchange(false)) return;
  const absl::Status policy = runtime::CheckCpuManagerPolicy(settings_.paths);
  if (!policy.ok()) policy_unknown_ = true;
  if (absl::IsFailedPrecondition(policy)) given_.on_static_policy();
}

void Daemon::OnChange(const ledger::Change& change) {
  if (inputs_) inputs_->SetSnapshot(change.after);
  if (ledger_sync_) ledger_sync_->Wake();
  slices_.Wake();
  given_.metrics.Changed(change);
  for (const model::Finding& news : publish::NewsOf(change, *given_.pods.known()))
    events_.Record(news);
}

void Daemon::OnPass(const enforce::Observation& seen) {
  writer_.SetIdleClaims(seen.plan->IdleClaims());
  const auto status =
      std::make_shared<const status::NodeStatus>(status::Assess(seen, given_.board.Get()));
  given_.feed.Set(status);
  events_.Show(*status);
  for (const model::Finding& news : seen.news) events_.Record(news);
  statuses_.Show(status);
  if (!auto_claims_) return;
  auto_claims_->Follow(seen.plan);
  pod_statuses_.Show(status);
}

publish::Report Daemon::Describe() {
  loop_.Inspect();
  const std::shared_ptr<const ledger::Layout> layout = writer_.snapshot()->layout;
  return {.version = DRA_CPU_VERSION,
          .node_name = settings_.node_name,
          .pinning = settings_.config.pinning,
          .reserved = layout->reserved | layout->off_limits,
          .floor = layout->floor,
          .status = *given_.feed.Current()};
}

}  // namespace dra_cpu::daemon
