#include "driver/enforce/pinner.h"

#include <utility>

#include "driver/enforce/affinity.h"

namespace dra_cpu::enforce {

Pinner::Pinner(Options options, pinning::Tracker& tracker, StallGuard& guard, Disk& disk,
               const Clock& clock, Watchdog& watchdog)
    : options_(std::move(options)),
      tracker_(tracker),
      clock_(clock),
      cgroups_(options_.paths.host_root),
      cri_(options_.paths.cri_socket, options_.own_pod_uid),
      cpusets_(cgroups_, cri_, tracker, clock, options_.wake),
      live_files_(disk, options_.paths, cgroups_, clock),
      pod_quotas_(cgroups_, {[this] { return cpusets_.observation(); }, options_.warn_pod}),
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
  // Asking the runtime also settles, before the first reply, whether replies must carry updates.
  const auto may_register = [this, &guard](const std::stop_token& stop) {
    std::error_code absent;
    if (is_socket(options_.paths.nri_socket, absent)) return guard.Check(cri_, stop);
    guard.Pause();
    return nri::ExplainSessionError(options_.paths.nri_socket,
                                    absl::NotFoundError("there is no socket"));
  };
  plugin_.emplace(nri::Plugin::Options{options_.paths.nri_socket, handler_.role(), may_register,
                                       [&guard] { guard.Pause(); }, on_disconnect},
                  clock, watchdog);
  poller_.Start([this] { plugin_->Reconnect(); });
}

Pinner::~Pinner() { poller_.Stop(); }  // It and the plugin call each other.

std::vector<Enforcer*> Pinner::enforcers() { return {&cpusets_, &live_files_, &pod_quotas_}; }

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

Report Pinner::Describe(const std::shared_ptr<const pinning::Observation>& seen) const {
  Report report =
      seen ? ReportOf(*seen, inherited_affinity()) : Report{.blind = "the driver is starting"};
  report.connected = plugin_->status().ok();
  report.runtime = plugin_->runtime();
  report.hung_update = cpusets_.HungUpdate();
  return report;
}

}  // namespace dra_cpu::enforce
