#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "driver/api/client.h"
#include "driver/base/clock.h"
#include "driver/base/disk.h"
#include "driver/base/watchdog.h"
#include "driver/claims/adoption.h"
#include "driver/claims/pod_watch.h"
#include "driver/claims/preparer.h"
#include "driver/claims/rescheduler.h"
#include "driver/config/config.h"
#include "driver/config/paths.h"
#include "driver/daemon/metrics.h"
#include "driver/daemon/report.h"
#include "driver/enforce/claim_files.h"
#include "driver/enforce/claim_statuses.h"
#include "driver/enforce/loop.h"
#include "driver/enforce/pinner.h"
#include "driver/enforce/pod_warnings.h"
#include "driver/enforce/upkeep.h"
#include "driver/kubelet/reserved_cpus.h"
#include "driver/kubelet/server.h"
#include "driver/slices/publisher.h"
#include "driver/state/keeper.h"
#include "driver/tuning/tuner.h"

namespace dra_cpu::daemon {

struct Settings {
  std::string node_name;
  std::string pod_uid;  // Of the daemon's own pod, if it runs in one.
  Paths paths;
  Config config;
  std::filesystem::path launcher;  // The dra-cpu-exec to hand to containers.
  bool reschedule = false;         // Whether to delete a pod for which there is no room.
};

// What a daemon is given, so that a test can replace it. All must outlive the daemon.
struct Surroundings {
  api::Client& client;
  claims::PodWatch& pods;
  enforce::StallGuard& stall_guard;
  Disk& disk;
  const Clock& clock;
  Watchdog& watchdog;
  Metrics& metrics;
  kubelet::ReservedCpus::Fetch kubelet_settings;
};

// Wires the running driver together. Its owner holds the node's lock, and shuts the API client down
// before destroying it.
class Daemon {
 public:
  Daemon(Settings settings, Surroundings outside);
  ~Daemon();

  // Opens the ledger and starts everything. Call it once, first. After it succeeds, the other
  // methods are safe from any thread.
  absl::Status Start(const Machine& machine, const claims::Adoption& adoption);

  kubelet::Handler& handler() { return preparer_; }
  std::vector<Condition> Conditions() const;
  Vitals vitals();
  Report Describe();

 private:
  claims::Preparer::Options PreparerOptions();
  void OnChange(const state::Change& change);
  void Record(claims::PodEvent event);
  void StartEnforcing();
  void StartPublishing();
  void OnRegistered();
  enforce::Report LastReport() const;

  const Settings settings_;
  const Surroundings outside_;

  // In the order in which they start. What makes changes comes last, so that it stops first.
  state::Keeper keeper_;
  kubelet::ReservedCpus reserved_cpus_;
  claims::Outbox outbox_;
  claims::EventRecorder events_;
  kubelet::HealthFeed health_;
  enforce::Loop loop_;
  std::optional<pinning::Tracker> tracker_;
  std::optional<enforce::Pinner> pinner_;  // Unset with `pinning: off`.
  tuning::Tuner tuner_;
  enforce::ClaimFiles claim_files_;
  enforce::ClaimStatuses statuses_;
  enforce::PodWarnings warnings_;
  mutable Mutex publisher_mutex_;
  std::optional<slices::Publisher> publisher_ ABSL_GUARDED_BY(publisher_mutex_);
  std::optional<claims::Rescheduler> rescheduler_;
  claims::Preparer preparer_;
  std::optional<kubelet::Server> server_;
  enforce::Upkeep upkeep_;
};

}  // namespace dra_cpu::daemon
