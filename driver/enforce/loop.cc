#include "driver/enforce/loop.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "driver/base/status.h"

namespace dra_cpu::enforce {

void Loop::Start(std::function<pinning::NodePlan()> plan, const std::vector<Enforcer*>& enforcers) {
  for (Enforcer* enforcer : enforcers) workers_.emplace_back().enforcer = enforcer;
  for (Worker& worker : workers_ | std::views::drop(1)) {
    worker.thread = std::jthread(std::bind_front(&Loop::Follow, this, std::ref(worker)));
  }
  workers_.front().thread = std::jthread(std::bind_front(&Loop::Lead, this, std::move(plan)));
}

void Loop::Stop() {
  for (Worker& worker : workers_) worker.thread = {};
}

void Loop::Wake() {
  changed_ = true;
  woken_.Notify();
}

Outcome Loop::outcome() const {
  Outcome all;
  for (const Worker& worker : workers_) {
    const MutexLock lock(worker.mutex);
    all.error.Update(worker.outcome.error);
    std::ranges::copy(worker.outcome.warnings, std::back_inserter(all.warnings));
  }
  return all;
}

void Loop::Lead(const std::function<pinning::NodePlan()>& plan, const std::stop_token& stop) {
  constexpr std::chrono::seconds kRetryDelay(1);
  Time next_timer;
  while (!stop.stop_requested()) {
    const Time now = clock_.Now();
    const Trigger trigger = now >= next_timer ? Trigger::kTimer : Trigger::kChange;
    if (trigger == Trigger::kTimer) next_timer = now + kPeriod;
    changed_ = unfinished_ = false;
    const Pass pass{std::make_shared<const pinning::NodePlan>(plan()), trigger};
    Reconcile(workers_.front(), pass);
    for (Worker& worker : workers_ | std::views::drop(1)) {
      const MutexLock lock(worker.mutex);
      const bool owes_check = worker.next && worker.next->trigger == Trigger::kTimer;
      worker.next = Pass{pass.plan, owes_check ? Trigger::kTimer : trigger};
      worker.offered.Notify();
    }
    clock_.Await(woken_, [this] { return changed_ || unfinished_; }, stop, next_timer);
    const Time retry = std::min(now + kRetryDelay, next_timer);
    clock_.Await(woken_, [this] { return changed_.load(); }, stop, retry);
  }
}

void Loop::Follow(Worker& worker, const std::stop_token& stop) {
  std::optional<Pass> pass;
  const auto take_next = [&] {
    const MutexLock lock(worker.mutex);
    pass = std::exchange(worker.next, std::nullopt);
    return pass.has_value();
  };
  while (clock_.Await(worker.offered, take_next, stop)) Reconcile(worker, *pass);
}

void Loop::Reconcile(Worker& worker, const Pass& pass) {
  const Watchdog::Scope watched(watchdog_, worker.enforcer->task());
  const Outcome outcome = worker.enforcer->Reconcile(pass.plan, pass.trigger);
  if (outcome.unfinished || !outcome.error.ok()) {
    unfinished_ = true;
    woken_.Notify();
  }
  absl::Status before;
  {
    const MutexLock lock(worker.mutex);
    before = std::exchange(worker.outcome, outcome).error;
  }
  if (!outcome.error.ok() && outcome.error != before) spdlog::error("{}", Message(outcome.error));
}

}  // namespace dra_cpu::enforce
