#include "driver/enforce/loop.h"

#include <spdlog/spdlog.h>

#include <utility>

#include "driver/base/status.h"

namespace dra_cpu::enforce {
namespace {

constexpr std::chrono::seconds kRetryDelay(1);

}  // namespace

void Loop::Start(Setup setup) {
  setup_ = std::move(setup);
  started_ = true;
  board_.SetListener([this] { Wake(); });
  worker_.Post("timer", {}, [this] {
    const Time next = clock_.Now() + kPeriod;
    Pass(Trigger::kTimer);
    return next;
  });
}

void Loop::Stop() {
  board_.SetListener(nullptr);
  worker_.Stop();
}

void Loop::Wake(Duration delay) {
  if (!started_) return;
  worker_.Post("change", delay, [this] {
    Pass(Trigger::kChange);
    return kNever;
  });
}

void Loop::Inspect() {
  if (!started_) return;
  const Time asked = clock_.Now();
  worker_.Post("inspection", {}, [this] {
    const Time began = clock_.Now();
    Pass(Trigger::kInspection);
    inspected_.Set(began);
    return kNever;
  });
  inspected_.Await(
      clock_, [&](Time began) { return began >= asked; }, asked + std::chrono::seconds(1));
}

void Loop::Pass(Trigger trigger) {
  const Watchdog::Scope watched(watchdog_, "setting cpusets", Watchdog::Fails::kLiveness);
  Observation seen{.plan = std::make_shared<const plan::NodePlan>(setup_.inputs->Plan())};
  if (setup_.cpusets != nullptr) {
    seen = setup_.cpusets->Reconcile(seen.plan, trigger);
    seen.pod_limits = setup_.pod_quotas->Reconcile(seen, trigger);
    WatchPodQuotas();
  }
  if (seen.repairing) Wake(kRetryDelay);

  enforced_.Set(seen.plan);
  for (const Background& one : setup_.background) Post(one, trigger);
  setup_.on_pass(seen);
}

void Loop::WatchPodQuotas() {
  constexpr std::chrono::milliseconds kInterval(500);
  if (!setup_.pod_quotas->has_pods_to_watch()) return;
  worker_.Post("pods' quotas", kInterval, [this] {
    if (setup_.pod_quotas->FindDrift()) Wake();
    WatchPodQuotas();
    return kNever;
  });
}

// A full check has a key of its own, so that a later change does not take its place.
void Loop::Post(const Background& background, Trigger trigger, Duration delay) {
  const std::string key =
      std::string(background.enforcer->task()) + (trigger == Trigger::kTimer ? ", in full" : "");
  background.worker->Post(key, delay, [this, &background, trigger] {
    Reconcile(background, trigger);
    return kNever;
  });
}

void Loop::Reconcile(const Background& background, Trigger trigger) {
  const Watchdog::Scope watched(watchdog_, background.enforcer->task());
  const model::Outcome outcome = background.enforcer->Reconcile(*enforced_.Get(), trigger);
  if (board_.Set(background.part, outcome)) spdlog::error("{}", Message(outcome.error));
  if (!outcome.error.ok()) Wake(kRetryDelay);
  if (const Time due = background.enforcer->next_due(); due != kNever) {
    Post(background, Trigger::kChange, due - clock_.Now());
  }
}

}  // namespace dra_cpu::enforce
