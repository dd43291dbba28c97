#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <vector>

#include "driver/base/latest.h"
#include "driver/base/watchdog.h"
#include "driver/base/worker.h"
#include "driver/enforce/cpusets.h"
#include "driver/enforce/pod_quotas.h"

namespace dra_cpu::enforce {

// Plans the node after each change and on a timer, and has every enforcer reconcile to that plan.
//
// Cpusets and pod quotas are set on the loop's own thread. The other enforcers get the plan after
// that, on their workers, so that a hung disk holds up no cpuset. They leave their outcomes on the
// board. One that falls behind skips to the latest plan.
class Loop {
 public:
  static constexpr std::chrono::seconds kPeriod{10};

  struct Background {
    model::Part part;
    Enforcer* enforcer;
    Worker* worker;
  };

  struct Setup {
    const plan::Inputs* inputs = nullptr;
    Cpusets* cpusets = nullptr;  // These two are null with `pinning: off`.
    PodQuotas* pod_quotas = nullptr;
    std::vector<Background> background;
    std::function<void(const Observation&)> on_pass;  // Must not block.
  };

  Loop(model::Board& board, const Clock& clock, Watchdog& watchdog)
      : board_(board), clock_(clock), watchdog_(watchdog), worker_("loop", clock) {}

  // Call Stop(), and stop the other workers, before the loop or anything in `setup` goes.
  void Start(Setup setup);
  void Stop();

  // The rest are safe from any thread at any time.

  // Asks for a pass. Does not block.
  void Wake(Duration delay = {});

  // Waits for a pass that begins now and reads every cpuset, for a second at most.
  void Inspect();

 private:
  void Pass(Trigger trigger);
  void WatchPodQuotas();
  void Post(const Background& background, Trigger trigger, Duration delay = {});
  void Reconcile(const Background& background, Trigger trigger);

  model::Board& board_;
  const Clock& clock_;
  Watchdog& watchdog_;
  Setup setup_;
  std::atomic<bool> started_ = false;
  Latest<std::shared_ptr<const plan::NodePlan>> enforced_;
  Latest<Time> inspected_;  // When the last inspection that has ended began.
  Worker worker_;
};

}  // namespace dra_cpu::enforce
