#include "driver/pinning/tracker.h"

#include <utility>

namespace dra_cpu::pinning {

Tracker::Tracker(std::shared_ptr<const state::Snapshot> snapshot, Policy policy,
                 std::function<void()> on_change)
    : policy_(std::move(policy)),
      on_change_(std::move(on_change)),
      planner_(std::make_shared<const Planner>(std::move(snapshot), policy_)),
      pods_(std::make_shared<const state::Pods>()) {}

void Tracker::SetSnapshot(std::shared_ptr<const state::Snapshot> snapshot) {
  auto planner = std::make_shared<const Planner>(std::move(snapshot), policy_);
  const MutexLock lock(mutex_);
  const CpuSet gone_offline = planner_->machine().online - planner->machine().online;
  planner_ = std::move(planner);
  for (Container* container : containers_.Live()) {
    SettleMode(*container);
    // cgroup v1 drops an offline CPU for good, so it takes an update even if the CPU returns first.
    container->in_doubt |= container->stored.cpus.Intersects(gone_offline);
  }
  Changed();
}

void Tracker::SetPods(std::shared_ptr<const state::Pods> pods) {
  const MutexLock lock(mutex_);
  const std::shared_ptr<const state::Pods> before = std::exchange(pods_, std::move(pods));
  for (Container* container : containers_.Live()) {
    container->pod_gone |=
        before->contains(container->pod.uid) && !pods_->contains(container->pod.uid);
    SettleMode(*container);
  }
  Changed();
}

void Tracker::Synchronize(std::vector<Container> containers) {
  const MutexLock lock(mutex_);
  std::set<std::string> listed;
  for (Container& container : containers) {
    listed.insert(container.id);
    SettleMode(containers_.Refresh(std::move(container)));
  }
  containers_.KeepOnly(listed);
  source_ = {.events = true, .number = source_.number + 1};
  complete_ = true;
  Changed();
}

void Tracker::Advance(Container container) {
  const MutexLock lock(mutex_);
  SettleMode(containers_.Advance(std::move(container)));
  Changed();
}

void Tracker::Refresh(Container container) {
  const MutexLock lock(mutex_);
  SettleMode(containers_.Refresh(std::move(container)));
  Changed();
}

void Tracker::Remove(std::string_view id) {
  const MutexLock lock(mutex_);
  containers_.Remove(id);
  Changed();
}

void Tracker::RemoveSandbox(std::string_view sandbox_id) {
  const MutexLock lock(mutex_);
  containers_.RemoveSandbox(sandbox_id);
  Changed();
}

void Tracker::EndEvents() {
  const MutexLock lock(mutex_);
  if (!source_.events) return;
  source_ = {.events = false, .number = source_.number + 1};
  complete_ = false;
  Changed();
}

ContainerPlan Tracker::Create(Container container,
                              const std::function<std::string(const Split&)>& take_live_folder) {
  container.phase = Phase::kCreated;
  container.mode = {};  // Only our own annotations count, and it has none yet.
  container.live_folder.clear();
  container.pod_limit_millis = 0;
  const MutexLock lock(mutex_);
  ContainerPlan plan = planner_->PlanContainer(std::move(container), *pods_);
  if (!plan.held.empty()) plan.container.live_folder = take_live_folder(plan.wanted.split);
  plan.container.stored = Overlay(plan.container.stored, plan.wanted.resources);
  containers_.Remove(plan.container.id);
  containers_.Advance(plan.container);
  Changed();
  return plan;
}

void Tracker::AddPolled(Source as_of, Container container) {
  const MutexLock lock(mutex_);
  if (as_of != source_) return;
  SettleMode(containers_.Advance(std::move(container)));
  Changed();
}

void Tracker::FinishPoll(Source as_of, const std::set<std::string>& live_ids) {
  const MutexLock lock(mutex_);
  if (as_of != source_) return;
  const bool any_gone = containers_.KeepOnly(live_ids);
  if (!std::exchange(complete_, true) || any_gone) Changed();
}

void Tracker::FailPoll(Source as_of) {
  const MutexLock lock(mutex_);
  if (as_of == source_ && std::exchange(complete_, false)) Changed();
}

void Tracker::RecordStored(const Update& update) {
  const MutexLock lock(mutex_);
  Container* container = containers_.Find(update.container_id);
  if (container == nullptr) return;
  container->stored = Overlay(container->stored, update.resources);
  container->in_doubt = false;
  Changed();
}

void Tracker::Doubt(std::string_view id) {
  const MutexLock lock(mutex_);
  if (Container* container = containers_.Find(id)) container->in_doubt = true;
}

void Tracker::MarkSandboxed(std::string_view id) {
  const MutexLock lock(mutex_);
  if (Container* container = containers_.Find(id)) container->sandboxed = true;
  Changed();
}

Tracker::Source Tracker::source() const {
  const MutexLock lock(mutex_);
  return source_;
}

std::optional<Phase> Tracker::PhaseOf(std::string_view id) const {
  const MutexLock lock(mutex_);
  const Container* container = containers_.Find(id);
  return container == nullptr ? std::nullopt : std::optional(container->phase);
}

std::optional<ContainerPlan> Tracker::PlanOf(std::string_view id) const {
  const MutexLock lock(mutex_);
  const Container* container = containers_.Find(id);
  if (container == nullptr) return std::nullopt;
  return planner_->PlanContainer(*container, *pods_);
}

// Plans on copies, so that the runtime's events do not wait for it.
NodePlan Tracker::Plan() const {
  std::shared_ptr<const Planner> planner;
  std::shared_ptr<const state::Pods> pods;
  std::vector<Container> containers;
  bool complete = false;
  uint64_t revision = 0;
  {
    const MutexLock lock(mutex_);
    planner = planner_;
    pods = pods_;
    complete = complete_;
    revision = revision_;
    for (const Container* container : containers_.Live()) containers.push_back(*container);
  }
  NodePlan plan = planner->PlanNode(std::move(containers), *pods);
  plan.complete = complete;
  plan.revision = revision;
  return plan;
}

uint64_t Tracker::revision() const {
  const MutexLock lock(mutex_);
  return revision_;
}

void Tracker::Changed() {
  ++revision_;
  on_change_();
}

// A container that was created while the driver was away has no annotations to keep its mode.
void Tracker::SettleMode(Container& container) {
  const bool is_plain = container.tokens.empty() && container.named_claim_uids.empty();
  if (is_plain && container.mode.own_cpus) return;
  const bool is_guess = !container.mode.mixed && !pods_->contains(container.pod.uid);
  const Container planned = planner_->PlanContainer(container, *pods_).container;
  container.mode = planned.mode;
  // These outlast the pod, which after a forced deletion goes before its containers do.
  container.limit_millis = planned.limit_millis;
  container.pod_limit_millis = planned.pod_limit_millis;
  // CPU shares may stand for the pod's limit, so only the pod can confirm that it asks for more.
  if (is_guess && container.mode.mixed == true) container.mode.mixed.reset();
}

}  // namespace dra_cpu::pinning
