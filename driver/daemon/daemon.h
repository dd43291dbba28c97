#pragma once

#include <optional>
#include <string>

#include "driver/enforce/claim_files.h"
#include "driver/enforce/host/tuning.h"
#include "driver/enforce/live_files.h"
#include "driver/enforce/loop.h"
#include "driver/enforce/threads/sweeper.h"
#include "driver/migrate/adoption.h"
#include "driver/prepare/auto_claims.h"
#include "driver/prepare/ledger_sync.h"
#include "driver/prepare/preparer.h"
#include "driver/prepare/server.h"
#include "driver/publish/claim_statuses.h"
#include "driver/publish/pod_statuses.h"
#include "driver/publish/report.h"
#include "driver/publish/slices/publisher.h"
#include "driver/runtime/connections.h"

namespace dra_cpu::daemon {

struct Settings {
  std::string node_name;
  std::string pod_uid;  // Of the daemon's own pod, if it runs in one.
  Paths paths;
  Config config;
  std::filesystem::path launcher;  // The dra-cpu-exec to hand to containers.
  bool reschedule = false;         // Whether to delete a pod for which there is no room.
  bool per_pod_metrics = false;
};

// What exists before the daemon does, or what a test replaces. All must outlive the daemon.
struct Dependencies {
  api::Client& client;
  api::PodWatch& pods;
  runtime::StallGuard& stall_guard;
  model::Board& board;
  status::Feed& feed;
  usage::Meter& meter;
  publish::Metrics& metrics;
  Disk& disk;
  const Clock& clock;
  Watchdog& watchdog;
  prepare::ReservedCpus::Fetch kubelet_config;
  std::function<void()> on_static_policy;  // The kubelet has begun to pin containers itself.
};

// All that `pinning: off` leaves out. The loop and `files` must stop before it goes.
struct PinningParts {
  PinningParts(const Settings& settings, const Dependencies& given, plan::Inputs& inputs,
               enforce::Loop& loop, Worker& files, prepare::AutoClaims* auto_claims = nullptr);

  const enforce::Cgroups cgroups;
  enforce::LiveFiles live_files;
  runtime::Connections connections;
  enforce::Cpusets cpusets;
  enforce::PodQuotas pod_quotas;
  threads::Sweeper sweeper;
};

// Puts the running driver together. Its owner holds the node's lock, and shuts the API client down
// before destroying it.
class Daemon {
 public:
  Daemon(Settings settings, Dependencies given);
  ~Daemon();

  // Opens the ledger and starts everything. Call it once, first. After it succeeds, the other
  // methods are safe from any thread.
  absl::Status Start(const Machine& machine, const migrate::Adoption& adoption);

  prepare::Handler& handler() { return preparer_; }
  prepare::LedgerSync& ledger_sync() { return *ledger_sync_; }

  // The status after a fresh look at every container.
  publish::Report Describe();

 private:
  absl::Status OpenLedger(const Machine& machine, const migrate::Adoption& adoption);
  void StartLoop();
  void SyncWithKubelet(Duration delay);
  void CheckKubeletPolicy();
  void OnChange(const ledger::Change& change);
  void OnPass(const enforce::Observation& seen);

  const Settings settings_;
  const Dependencies given_;
  std::atomic<bool> policy_unknown_ = false;  // The kubelet has started again since it was checked.

  api::Outbox outbox_;
  Worker ledger_worker_;
  Worker files_worker_;
  std::optional<Worker> host_worker_;
  std::optional<Worker> threads_worker_;

  ledger::Writer writer_;
  enforce::Loop loop_;
  std::optional<plan::Inputs> inputs_;
  enforce::ClaimFiles claim_files_;
  host::Tuning tuning_;
  publish::Events events_;
  publish::ClaimStatuses statuses_;
  publish::PodStatuses pod_statuses_;
  slices::Publisher slices_;
  prepare::ReservedCpus reserved_cpus_;
  prepare::Promises promises_;
  prepare::Rescheduler rescheduler_;
  prepare::Preparer preparer_;
  std::optional<prepare::AutoClaims> auto_claims_;  // While they are on, or the ledger has any.
  std::optional<PinningParts> pinning_;
  std::optional<prepare::LedgerSync> ledger_sync_;
  std::optional<prepare::Server> server_;
};

}  // namespace dra_cpu::daemon
