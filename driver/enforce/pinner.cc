#include "driver/enforce/pinner.h"

#include <algorithm>
#include <utility>

#include "driver/enforce/affinity.h"
#include "driver/pinning/graceful_stops.h"

namespace dra_cpu::enforce {

Pinner::Pinner(Options options, pinning::Tracker& tracker, Disk& disk, const Clock& clock,
               Watchdog& watchdog)
    : options_(std::move(options)),
      tracker_(tracker),
      clock_(clock),
      cgroups_(options_.paths.host_root),
      cri_(options_.paths.cri_socket, options_.own_pod_uid),
      cpusets_(cgroups_, cri_, tracker, clock, options_.wake),
      live_files_(disk, options_.paths, cgroups_, clock),
      own_weight_(cgroups_, options_.own_pod_uid),
      pod_quotas_(cgroups_),
      handler_(tracker, options_.paths,
               {.take_live_folder = std::bind_front(&SpareFolders::Take, &live_files_.spares()),
                .replies_carry_updates = [this] { return !cri_.reachable().ok(); },
                .warn_pod = options_.warn_pod,
                .answered = options_.answered}),
      poller_(cri_, tracker, clock) {
  CheckAffinity();
  live_files_.spares().Restock(0).IgnoreError();  // The loop tries again, and reports it.
  const auto on_disconnect = [this] {
    tracker_.EndEvents();
    poller_.Wake();
  };
  plugin_.emplace(nri::Plugin::Options{options_.paths.nri_socket, handler_.role(),
                                       std::bind_front(&Pinner::MayRegister, this), on_disconnect},
                  clock, watchdog);
  poller_.Start([this] { plugin_->Reconnect(); });
}

Pinner::~Pinner() { poller_.Stop(); }  // It and the plugin call each other.

std::vector<Enforcer*> Pinner::enforcers() {
  std::vector<Enforcer*> all = {&cpusets_, &live_files_, &pod_quotas_};
  if (!options_.own_pod_uid.empty()) all.push_back(&own_weight_);
  return all;
}

Report Pinner::FreshReport() {
  return Describe(cpusets_.Observe(clock_.Now() + std::chrono::seconds(1)));
}

void Pinner::CheckAffinity() {
  if (options_.own_pod_uid.empty()) return;
  const CpuSet affinity = InheritedAffinity();
  const MutexLock lock(mutex_);
  inherited_affinity_ |= affinity;
}

CpuSet Pinner::inherited_affinity() const {
  const MutexLock lock(mutex_);
  return inherited_affinity_;
}

absl::Status Pinner::MayRegister(const std::stop_token& stop) {
  const std::shared_ptr<const state::Pods> pods = options_.pods(stop);
  // The pod's status lags, so the runtime is asked too. That also settles, before the first reply,
  // whether replies must carry updates.
  const absl::StatusOr<std::vector<pinning::Container>> listed = cri_.List(stop);
  return pinning::CheckNoLongStop(*pods, clock_.WallTime(), [&](const state::Pod& pod) {
    if (!listed.ok()) return !pod.finished;
    return std::ranges::any_of(*listed, [&](const pinning::Container& container) {
      return container.pod.uid == pod.ref.uid && container.phase == pinning::Phase::kRunning;
    });
  });
}

Report Pinner::Describe(const std::shared_ptr<const pinning::Observation>& seen) const {
  Report report =
      seen ? ReportOf(*seen, inherited_affinity()) : Report{.blind = "the driver is starting"};
  report.connected = plugin_->status().ok();
  report.runtime = plugin_->runtime();
  return report;
}

}  // namespace dra_cpu::enforce
