#pragma once

#include <mutex>
#include <string>

#include "driver/daemon/daemon.h"
#include "driver/daemon/http_server.h"
#include "driver/daemon/metrics.h"

namespace dra_cpu::daemon {

// /healthz, /readyz and /metrics, which answer before the daemon has started too. Safe to share
// between threads.
class Probes {
 public:
  explicit Probes(const Metrics& metrics) : metrics_(metrics) {}

  // There is no daemon, for this reason. Waits for any page that is reading the last one.
  void SetWaiting(std::string reason);
  void SetDaemon(const Daemon& daemon);

  HttpServer::Pages pages() const;

 private:
  Page Readiness() const;
  Page Scrape() const;

  const Metrics& metrics_;
  mutable std::mutex mutex_;
  const Daemon* daemon_ = nullptr;
  std::string waiting_ = "starting";
};

}  // namespace dra_cpu::daemon
