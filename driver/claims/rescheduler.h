#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <thread>

#include "driver/api/client.h"
#include "driver/base/clock.h"
#include "driver/base/mutex.h"
#include "driver/claims/pod_event.h"
#include "driver/claims/pod_watch.h"
#include "driver/state/keeper.h"

namespace dra_cpu::claims {

// Deletes a pod that was scheduled onto CPUs which this node no longer has, so that its controller
// makes another and the scheduler chooses again. If that one is refused too, it waits longer each
// time. Safe to share between threads.
class Rescheduler {
 public:
  Rescheduler(api::Client& client, PodWatch& pods, const state::Keeper& keeper, const Clock& clock,
              std::function<void(PodEvent)> record);

  // Prepare has found no room for `allocation`. Does not block.
  void OnRefusal(const state::Allocation& allocation);

 private:
  struct Refused {
    state::ObjectRef claim;
    Time at;
    bool slices_show_it = false;  // So the scheduler will avoid every node that is like this one.
  };

  // The deletions of one controller's pods. Pods that existed at the same time are one round.
  struct Rounds {
    int count = 0;
    state::WallTime last;  // By the API server's clock, as a pod's creation is.
    Time forget_at;
  };

  void Run(const std::stop_token& stop);
  std::optional<Time> Consider(const std::string& pod_uid, const Refused& refused,
                               const state::Pods& pods);
  absl::StatusOr<state::WallTime> Delete(const state::Pod& pod, const state::ObjectRef& claim);

  api::Client& client_;
  PodWatch& pods_;
  const state::Keeper& keeper_;
  const Clock& clock_;
  const std::function<void(PodEvent)> record_;
  std::map<std::string, Rounds> rounds_;  // By controller UID. Only the thread uses it.

  Signal refused_;
  Mutex mutex_;
  std::map<std::string, Refused> news_ ABSL_GUARDED_BY(mutex_);  // By pod UID.
  std::jthread thread_;
};

}  // namespace dra_cpu::claims
