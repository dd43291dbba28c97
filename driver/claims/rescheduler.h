#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <thread>

#include "driver/api/client.h"
#include "driver/base/clock.h"
#include "driver/base/mutex.h"
#include "driver/claims/pod_event.h"
#include "driver/state/keeper.h"

namespace dra_cpu::claims {

// Deletes a pod that was scheduled onto CPUs which this node no longer has, so that its controller
// makes another and the scheduler chooses again. Only a pod that passes CheckReplaceable() is
// deleted. A replacement that is refused too, on any node, waits longer each time. Safe to share
// between threads.
class Rescheduler {
 public:
  Rescheduler(api::Client& client, const state::Keeper& keeper, const Clock& clock,
              std::function<void(PodEvent)> record);

  // Prepare has found no room for `allocation`. Does not block.
  void OnRefusal(const state::Allocation& allocation);

 private:
  struct Refused {
    state::ObjectRef pod;
    state::ObjectRef claim;
    Time at;
    bool slices_show_it = false;  // So the scheduler will avoid every node that is like this one.
    Time next_look;
  };

  void Run(const std::stop_token& stop);
  absl::StatusOr<Time> Consider(const Refused& refused);
  absl::Status Delete(const Json& pod, const Refused& refused, int round);

  api::Client& client_;
  const state::Keeper& keeper_;
  const Clock& clock_;
  const std::function<void(PodEvent)> record_;

  Signal refused_;
  Mutex mutex_;
  std::map<std::string, Refused> news_ ABSL_GUARDED_BY(mutex_);  // By pod UID.
  std::jthread thread_;
};

}  // namespace dra_cpu::claims
