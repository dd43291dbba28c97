#pragma once

#include <string>

#include "driver/base/mutex.h"
#include "driver/base/watchdog.h"
#include "driver/daemon/daemon.h"
#include "driver/daemon/http_server.h"
#include "driver/daemon/metrics.h"

namespace dra_cpu::daemon {

// /healthz, /readyz and /metrics, which answer before the daemon has started too. Safe to share
// between threads.
class Probes {
 public:
  Probes(const Metrics& metrics, const Watchdog& watchdog)
      : metrics_(metrics), watchdog_(watchdog) {}

  // There is no daemon, for this reason. Waits for any page that is reading the last one.
  void SetWaiting(const std::string& reason);

  // There is none yet, but only because another has the node. That counts as ready, so that a
  // rollout goes on to stop the other.
  void SetStandingBy();

  // There is none, and the node has been released. That counts as ready.
  void SetReleased();

  void SetDaemon(Daemon& daemon);

  HttpServer::Pages pages() const;

 private:
  Page Liveness() const;
  Page Readiness() const;
  Page Scrape() const;

  const Metrics& metrics_;
  const Watchdog& watchdog_;
  mutable Mutex mutex_;
  Daemon* daemon_ ABSL_GUARDED_BY(mutex_) = nullptr;
  Page without_daemon_ ABSL_GUARDED_BY(mutex_) = {503, "starting\n"};
};

}  // namespace dra_cpu::daemon
