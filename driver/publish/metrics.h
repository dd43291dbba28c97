#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "driver/ledger/writer.h"
#include "driver/status/node_status.h"
#include "driver/usage/meter.h"

namespace dra_cpu::publish {

// docs/metrics.md lists them. Safe to share between threads.
class Metrics {
 public:
  using Seconds = std::chrono::duration<double>;

  // `meter` must outlive it. With `per_pod`, a scrape names each claim and its pod.
  explicit Metrics(usage::Meter* meter = nullptr, bool per_pod = false);
  ~Metrics();

  void Prepared(const absl::Status& outcome, Seconds took);
  void Unprepared(const absl::Status& outcome);
  void Changed(const ledger::Change& change);
  void NriHandled(std::string_view method, Seconds took);
  void ApiAnswered(int http_status);  // 0 for no reply.

  // In Prometheus's text format.
  std::string Scrape(const status::NodeStatus& status) const;

 private:
  struct Series;
  std::unique_ptr<Series> series_;
  usage::Meter* const meter_;
  const bool per_pod_;
};

}  // namespace dra_cpu::publish
