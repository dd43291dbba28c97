#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "cdi/disk.h"
#include "driver/api/client.h"
#include "driver/claims/adoption.h"
#include "driver/claims/outbox.h"
#include "driver/config/config.h"
#include "driver/config/paths.h"
#include "driver/daemon/alarm.h"
#include "driver/daemon/announcer.h"
#include "driver/daemon/metrics.h"
#include "driver/daemon/preparer.h"
#include "driver/daemon/report.h"
#include "driver/kubelet/health.h"
#include "driver/kubelet/server.h"
#include "driver/runtime/plugin.h"
#include "driver/slices/publisher.h"
#include "driver/state/keeper.h"

namespace dra_cpu::daemon {

struct Settings {
  std::string node_name;
  Paths paths;
  Config config;

  // How long a new grant waits for the runtime's connection.
  std::chrono::milliseconds runtime_wait = std::chrono::seconds(10);

  // The longest time between rounds of upkeep: following hotplug and syncing the ledger. A change
  // to the ledger, or a uevent, brings the next round forward.
  std::chrono::milliseconds tick = std::chrono::seconds(5);
};

// The running driver: the keeper, and everything that follows its snapshots. Its owner holds the
// node's lock, and shuts the API client down before destroying it.
class Daemon {
 public:
  Daemon(Settings settings, api::Client& client, Disk& disk, Metrics& metrics);
  ~Daemon();

  // Opens the ledger and starts to publish slices. Call it once, first.
  absl::Status Open(const Machine& machine, const claims::Adoption& adoption);

  // Starts to answer the runtime and the kubelet. Call it once, next. After it succeeds, the other
  // methods are safe from any thread.
  absl::Status Serve();

  kubelet::Handler& handler() { return preparer_; }
  std::vector<Condition> Conditions() const;
  Vitals vitals() const;
  Report Describe() const;

 private:
  void OnChange(const state::Change& change);
  void StartPinning();
  absl::Status AwaitRuntime(Preparer::TimePoint asked_at);
  runtime::Report DescribeRuntime() const;
  void Maintain(const std::stop_token& stop);
  absl::Status Collect();
  absl::Status FollowHotplug(std::string& fingerprint);

  const Settings settings_;
  api::Client& client_;
  Disk& disk_;
  Metrics& metrics_;

  const Alarm alarm_{OpenUevents()};
  state::Keeper keeper_;
  claims::Outbox outbox_;
  Announcer announcer_;
  Preparer preparer_;
  kubelet::HealthFeed health_;
  std::optional<runtime::Plugin> plugin_;  // Unset with `pinning: off`.
  std::optional<slices::Publisher> publisher_;

  mutable std::mutex upkeep_mutex_;
  absl::Status upkeep_;  // How the last round of maintenance went.

  std::unique_ptr<kubelet::Server> server_;
  std::jthread maintainer_;
};

}  // namespace dra_cpu::daemon
