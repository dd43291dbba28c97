#include "driver/daemon/daemon.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "driver/base/backoff.h"
#include "driver/base/status.h"
#include "driver/daemon/collector.h"

namespace dra_cpu::daemon {
namespace {

// Without NRI no container is known, so each collection reads every claim.
constexpr int kTicksPerCollection = 6;
constexpr int kTicksPerCollectionWithoutNri = 60;

// After a change, upkeep waits this fraction of a tick, so that one round covers a whole burst.
constexpr int kPausesPerTick = 5;

}  // namespace

Daemon::Daemon(Settings settings, api::Client& client, Disk& disk, Metrics& metrics)
    : settings_(std::move(settings)),
      client_(client),
      disk_(disk),
      metrics_(metrics),
      keeper_(disk, settings_.paths, settings_.config, std::bind_front(&Daemon::OnChange, this)),
      announcer_(settings_.node_name, client, outbox_, keeper_, metrics),
      preparer_({settings_.node_name, settings_.paths.host_root,
                 std::bind_front(&Daemon::AwaitRuntime, this)},
                client, keeper_, metrics) {}

// What makes changes stops before what follows them.
Daemon::~Daemon() {
  maintainer_ = {};
  server_.reset();
  outbox_.Stop();
  if (publisher_) keeper_.Tidy().IgnoreError();  // The next start does the same.
}

absl::Status Daemon::Open(const Machine& machine, const claims::Adoption& adoption) {
  RETURN_IF_ERROR(keeper_.Open(machine, adoption.claims));
  const std::shared_ptr<const state::Snapshot> snapshot = keeper_.snapshot();
  if (!adoption.specs.empty()) {
    RETURN_IF_ERROR(keeper_.Tidy());  // The old specs may go only once the new ones are written.
    RETURN_IF_ERROR(claims::RemoveSuperseded(disk_, settings_.paths, adoption, snapshot->ledger));
  }
  publisher_.emplace(client_, settings_.node_name,
                     settings_.config.publish_node_allocatable_mapping, snapshot);
  spdlog::info("node {} has CPUs {}: grantable [{}], floor [{}], reserved [{}]; {} claims prepared",
               settings_.node_name, machine.online.ToString(),
               snapshot->layout->allocator.groups().front().grantable.ToString(),
               snapshot->layout->floor.ToString(), snapshot->layout->reserved.ToString(),
               snapshot->ledger.size());
  return absl::OkStatus();
}

absl::Status Daemon::Serve() {
  if (settings_.config.pinning == Pinning::kNri) StartPinning();
  ASSIGN_OR_RETURN(
      server_, kubelet::Server::Start(settings_.paths, settings_.node_name, preparer_, health_));
  maintainer_ = std::jthread(std::bind_front(&Daemon::Maintain, this));
  return absl::OkStatus();
}

void Daemon::StartPinning() {
  runtime::Hooks hooks{
      .warn_pod =
          [this](const state::ObjectRef& pod, std::string_view reason, std::string message) {
            // With the mapping, the scheduler counts claimed CPUs itself.
            if (reason == "CPURequestBelowClaim" &&
                settings_.config.publish_node_allocatable_mapping) {
              return;
            }
            announcer_.Tell(
                {pod, claims::Severity::kWarning, std::string(reason), std::move(message)});
          },
      .handled = std::bind_front(&Metrics::NriHandled, &metrics_)};
  plugin_.emplace(
      runtime::PluginOptions{settings_.paths, settings_.config.mixed_shared_set, std::move(hooks)},
      keeper_.snapshot());
}

void Daemon::OnChange(const state::Change& change) {
  if (plugin_) plugin_->Update(change.after);
  if (publisher_) publisher_->Update(change.after);
  if (change.after->layout != change.before.layout || !change.before.stranded.empty()) {
    health_.Set(kubelet::ProblemsOf(*change.after));
  }
  announcer_.Announce(change);
  alarm_.Ring();
}

absl::Status Daemon::AwaitRuntime(Preparer::TimePoint asked_at) {
  if (!plugin_) return absl::OkStatus();
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(asked_at + settings_.runtime_wait -
                                                                 std::chrono::steady_clock::now());
  return plugin_->AwaitConnection(std::max(left, std::chrono::milliseconds(0)));
}

void Daemon::Maintain(const std::stop_token& stop) {
  std::string fingerprint;  // Empty at first: the machine may have changed since it was read.
  std::chrono::steady_clock::time_point next_collection;
  while (true) {
    if (alarm_.Wait(settings_.tick, stop)) SleepFor(settings_.tick / kPausesPerTick, stop);
    if (stop.stop_requested()) return;
    absl::Status status = FollowHotplug(fingerprint);
    status.Update(keeper_.Tidy());
    if (!status.ok()) alarm_.Ring();
    const auto now = std::chrono::steady_clock::now();
    if (now >= next_collection && (!plugin_ || plugin_->connected())) {
      next_collection =
          now + settings_.tick * (plugin_ ? kTicksPerCollection : kTicksPerCollectionWithoutNri);
      outbox_.Post("the collection of abandoned grants", std::bind_front(&Daemon::Collect, this));
    }
    const std::lock_guard lock(upkeep_mutex_);
    if (std::exchange(upkeep_, status) != status && !status.ok()) {
      spdlog::error("{}", Message(status));
    }
  }
}

absl::Status Daemon::Collect() {
  const runtime::Report runtime = DescribeRuntime();
  if (plugin_ && !runtime.connected) return absl::OkStatus();
  return CollectAbandoned(client_, keeper_, runtime, settings_.node_name);
}

absl::Status Daemon::FollowHotplug(std::string& fingerprint) {
  std::string now = HotplugFingerprint(settings_.paths.host_root);
  if (now == fingerprint) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Machine machine,
                   ReadMachine(settings_.paths.host_root, settings_.config.memory_nodes));
  // CPUs often change one after another. What was read meanwhile may never have been true.
  if (now != HotplugFingerprint(settings_.paths.host_root)) return absl::OkStatus();
  fingerprint = std::move(now);
  if (machine != keeper_.snapshot()->layout->machine) {
    spdlog::info("the machine has changed; its online CPUs are {}", machine.online.ToString());
  }
  return keeper_.SetMachine(machine);
}

std::vector<Condition> Daemon::Conditions() const {
  std::vector<Condition> conditions = {{"kubelet", Message(server_->registration())},
                                       {"slices", Message(publisher_->health())}};
  if (plugin_) {
    conditions.push_back({"runtime", plugin_->connected() ? "" : plugin_->Describe().error});
  }
  const std::lock_guard lock(upkeep_mutex_);
  conditions.push_back({"state", Message(upkeep_)});
  return conditions;
}

Vitals Daemon::vitals() const {
  return {.snapshot = keeper_.snapshot(),
          .runtime_connected = plugin_ && plugin_->connected(),
          .ready = std::ranges::all_of(Conditions(), &std::string::empty, &Condition::problem)};
}

runtime::Report Daemon::DescribeRuntime() const {
  if (plugin_) return plugin_->Describe();
  const std::shared_ptr<const state::Snapshot> snapshot = keeper_.snapshot();
  return {.pool = snapshot->layout->shareable - state::HeldCpus(snapshot->ledger)};
}

Report Daemon::Describe() const {
  const std::shared_ptr<const state::Snapshot> snapshot = keeper_.snapshot();
  Report report{.version = DRA_CPU_VERSION,
                .node_name = settings_.node_name,
                .pinning = settings_.config.pinning,
                .reserved = snapshot->layout->reserved,
                .floor = snapshot->layout->floor,
                .conditions = Conditions(),
                .runtime = DescribeRuntime()};
  for (const auto& [uid, lost] : snapshot->stranded) {
    report.warnings.push_back(absl::StrFormat(
        "claim %s %s", snapshot->ledger.at(uid)->ref.ToString(), DescribeStranding(lost)));
  }
  if (const CpuSet both = report.runtime.pool & report.floor & state::HeldCpus(snapshot->ledger);
      !both.empty()) {
    report.warnings.push_back(absl::StrFormat(
        "containers without a claim share the claimed CPUs %s, as no other CPU is left for them; "
        "end a claim, or reserve fewer CPUs",
        both.ToString()));
  }
  for (const runtime::ContainerReport& container : report.runtime.containers) {
    if (!container.lost_claim) continue;
    report.warnings.push_back(absl::StrFormat(
        "container %s of pod %s has lost its claim's CPUs, and runs on the shared pool; recreate "
        "the pod",
        container.name, container.pod.ToString()));
  }
  return report;
}

}  // namespace dra_cpu::daemon
