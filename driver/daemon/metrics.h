#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "driver/enforce/report.h"
#include "driver/state/layout.h"

namespace dra_cpu::daemon {

// The facts behind the gauges, which are worked out at each scrape.
struct Vitals {
  std::shared_ptr<const state::Snapshot> snapshot;  // Null while the daemon is starting.
  bool ready = false;
  enforce::Report runtime;
  bool cri_connected = false;
  uint64_t drifts = 0;
  size_t failing_statuses = 0;
};

// docs/metrics.md lists them. Safe to share between threads.
class Metrics {
 public:
  using Seconds = std::chrono::duration<double>;

  Metrics();
  ~Metrics();

  void Prepared(const absl::Status& outcome, Seconds took);
  void Unprepared(const absl::Status& outcome);
  void Granted(int cpu_count);
  void Moved(size_t claim_count);
  void NriHandled(std::string_view method, Seconds took);
  void ApiAnswered(std::string_view path, int http_status);  // 0 for no reply.

  // In Prometheus's text format.
  std::string Scrape(const Vitals& vitals) const;

 private:
  struct Series;
  std::unique_ptr<Series> series_;
};

}  // namespace dra_cpu::daemon
