#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "driver/base/clock.h"
#include "driver/base/mutex.h"
#include "driver/base/watchdog.h"
#include "driver/enforce/enforcer.h"

namespace dra_cpu::enforce {

// Plans the node after each change and on a timer, and has every enforcer reconcile to that plan.
//
// The first enforcer runs on the loop's thread. The others get the plan when it is done, each on a
// thread of its own, so that one which waits for a disk holds up no other. One that falls behind
// skips to the latest plan.
class Loop {
 public:
  static constexpr std::chrono::seconds kPeriod{10};

  Loop(const Clock& clock, Watchdog& watchdog) : clock_(clock), watchdog_(watchdog) {}
  ~Loop() { Stop(); }

  // The enforcers must live until Stop() returns.
  void Start(std::function<pinning::NodePlan()> plan, const std::vector<Enforcer*>& enforcers);
  void Stop();

  // Does not block, and is safe from any thread at any time.
  void Wake();

  // The latest outcomes, as one. Safe from any thread once Start() has returned.
  Outcome outcome() const;

 private:
  struct Pass {
    std::shared_ptr<const pinning::NodePlan> plan;
    Trigger trigger = Trigger::kChange;
  };

  struct Worker {
    Enforcer* enforcer = nullptr;
    Signal offered;
    mutable Mutex mutex;
    std::optional<Pass> next ABSL_GUARDED_BY(mutex);
    Outcome outcome ABSL_GUARDED_BY(mutex);
    std::jthread thread;
  };

  void Lead(const std::function<pinning::NodePlan()>& plan, const std::stop_token& stop);
  void Follow(Worker& worker, const std::stop_token& stop);
  void Reconcile(Worker& worker, const Pass& pass);

  const Clock& clock_;
  Watchdog& watchdog_;
  Signal woken_;
  std::atomic<bool> changed_ = false;
  std::atomic<bool> unfinished_ = false;
  std::list<Worker> workers_;
};

}  // namespace dra_cpu::enforce
