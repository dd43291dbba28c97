#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "driver/base/disk.h"
#include "driver/base/watchdog.h"
#include "driver/config/paths.h"
#include "driver/cri/poller.h"
#include "driver/enforce/cpusets.h"
#include "driver/enforce/live_files.h"
#include "driver/enforce/pod_quotas.h"
#include "driver/enforce/report.h"
#include "driver/enforce/stall_guard.h"
#include "driver/nri/event_handler.h"
#include "driver/nri/plugin.h"

namespace dra_cpu::enforce {

// All that `pinning: off` leaves out: the two connections to the runtime, which feed the tracker,
// and the enforcers that act on containers. All methods are safe from any thread.
class Pinner {
 public:
  struct Options {
    Paths paths;
    std::string own_pod_uid;     // Empty outside a pod.
    std::function<void()> wake;  // Asks the loop for a pass.

    // As in nri::EventHandler::Hooks.
    decltype(nri::EventHandler::Hooks::warn_pod) warn_pod;
    decltype(nri::EventHandler::Hooks::answered) answered;
  };

  Pinner(Options options, pinning::Tracker& tracker, StallGuard& guard, Disk& disk,
         const Clock& clock, Watchdog& watchdog);
  ~Pinner();

  // For the loop. The first is that of the cpusets.
  std::vector<Enforcer*> enforcers();

  nri::Plugin& plugin() { return *plugin_; }
  const nri::Plugin& plugin() const { return *plugin_; }
  Cpusets& cpusets() { return cpusets_; }
  const cri::Client& cri() const { return cri_; }

  // As of the last pass; or as of a new one, unless that takes over a second.
  Report LastReport() const { return Describe(cpusets_.observation()); }
  Report FreshReport();

  // Looks for an affinity that the runtime passes on. Once seen it is kept, since it cannot be
  // seen while the pool is no wider than it.
  void CheckAffinity();
  CpuSet inherited_affinity() const;

 private:
  Report Describe(const std::shared_ptr<const pinning::Observation>& seen) const;

  const Options options_;
  pinning::Tracker& tracker_;
  const Clock& clock_;
  const Cgroups cgroups_;
  cri::Client cri_;
  Cpusets cpusets_;
  LiveFiles live_files_;

  PodQuotas pod_quotas_;
  nri::EventHandler handler_;

  mutable Mutex mutex_;
  CpuSet inherited_affinity_ ABSL_GUARDED_BY(mutex_);

  cri::Poller poller_;
  std::optional<nri::Plugin> plugin_;
};

}  // namespace dra_cpu::enforce
