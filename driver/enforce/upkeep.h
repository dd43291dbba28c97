#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <string>
#include <thread>

#include "driver/api/client.h"
#include "driver/base/clock.h"
#include "driver/base/mutex.h"
#include "driver/claims/outbox.h"
#include "driver/config/paths.h"
#include "driver/enforce/cgroups.h"
#include "driver/pinning/tracker.h"
#include "driver/state/hotplug.h"
#include "driver/state/keeper.h"

namespace dra_cpu::enforce {

// Keeps the ledger, which the loop plans from, true and durable: it follows the machine, syncs the
// file, and frees grants whose Unprepare was missed.
class Upkeep {
 public:
  static constexpr std::chrono::seconds kPeriod{5};

  struct Options {
    std::string node_name;
    Paths paths;
    MemoryOverrides memory_nodes;
    bool pins = true;  // Whether the containers can be known at all.
  };

  Upkeep(Options options, state::Keeper& keeper, api::Client& client, claims::Outbox& outbox,
         const Clock& clock);

  // `each_period` is for the daemon's other periodic work.
  void Start(const pinning::Tracker& tracker, std::function<absl::Status()> each_period);
  void Stop();

  // Brings the next round forward. Does not block, and is safe from any thread at any time.
  void Wake();

  // How the last round went. Safe from any thread.
  absl::Status status() const;

 private:
  void Run(const pinning::Tracker& tracker, const std::function<absl::Status()>& each_period,
           const std::stop_token& stop);
  absl::Status FollowMachine(const pinning::NodePlan& plan);
  absl::Status Collect(const pinning::Tracker& tracker);

  const Options options_;
  state::Keeper& keeper_;
  api::Client& client_;
  claims::Outbox& outbox_;
  const Clock& clock_;
  const Cgroups cgroups_;
  state::MachineCache machine_;

  Signal woken_;
  std::atomic<bool> due_ = false;
  mutable Mutex mutex_;
  absl::Status status_ ABSL_GUARDED_BY(mutex_);

  std::jthread listener_;
  std::jthread thread_;
};

}  // namespace dra_cpu::enforce
