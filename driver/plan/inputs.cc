#include "driver/plan/inputs.h"

#include <algorithm>
#include <utility>

namespace dra_cpu::plan {

Inputs::Inputs(std::shared_ptr<const ledger::Snapshot> snapshot, Policy policy,
               std::function<void()> on_change)
    : policy_(std::move(policy)),
      on_change_(std::move(on_change)),
      planner_(std::make_shared<const Planner>(std::move(snapshot), policy_)),
      pods_(std::make_shared<const model::Pods>()) {}

void Inputs::SetSnapshot(std::shared_ptr<const ledger::Snapshot> snapshot) {
  auto planner = std::make_shared<const Planner>(std::move(snapshot), policy_);
  const MutexLock lock(mutex_);
  const CpuSet gone_offline = planner_->machine().online - planner->machine().online;
  planner_ = std::move(planner);
  for (Container* container : containers_.Live()) {
    SettleMode(*container);
    // cgroup v1 drops an offline CPU for good, so it takes an update even if the CPU returns first.
    container->update_required |= container->stored.cpus.Intersects(gone_offline);
  }
  on_change_();
}

void Inputs::SetPods(std::shared_ptr<const model::Pods> pods) {
  const MutexLock lock(mutex_);
  const std::shared_ptr<const model::Pods> before = std::exchange(pods_, std::move(pods));
  for (Container* container : containers_.Live()) {
    container->pod_gone |=
        before->contains(container->pod.uid) && !pods_->contains(container->pod.uid);
    SettleMode(*container);
  }
  on_change_();
}

void Inputs::Synchronize(std::vector<Container> containers) {
  const MutexLock lock(mutex_);
  std::set<std::string> listed;
  for (Container& container : containers) {
    listed.insert(container.id);
    Touched(containers_.Refresh(std::move(container)));
  }
  containers_.KeepOnly(listed);
  source_ = {.events = true, .number = source_.number + 1};
  complete_ = true;
  on_change_();
}

void Inputs::Advance(Container container) {
  const MutexLock lock(mutex_);
  Touched(containers_.Advance(std::move(container)));
}

void Inputs::Refresh(Container container) {
  const MutexLock lock(mutex_);
  Touched(containers_.Refresh(std::move(container)));
}

void Inputs::Remove(std::string_view id) {
  const MutexLock lock(mutex_);
  containers_.Remove(id);
  on_change_();
}

void Inputs::RemoveSandbox(std::string_view sandbox_id) {
  const MutexLock lock(mutex_);
  containers_.RemoveSandbox(sandbox_id);
  on_change_();
}

void Inputs::EndEvents() {
  const MutexLock lock(mutex_);
  if (!source_.events) return;
  source_ = {.events = false, .number = source_.number + 1};
  complete_ = false;
  on_change_();
}

ContainerPlan Inputs::Create(Container container,
                             const std::function<std::string(const Split&)>& take_live_folder) {
  container.phase = Phase::kCreated;
  container.mode = {};  // Only our own annotations count, and it has none yet.
  container.mode_noted = false;
  container.live_folder.clear();
  container.pod_limit_millis = 0;
  const MutexLock lock(mutex_);
  ContainerPlan plan = planner_->PlanContainer(std::move(container), *pods_);
  if (!plan.held.empty()) plan.container.live_folder = take_live_folder(plan.wanted.split);
  plan.container.stored = Overlay(plan.container.stored, plan.wanted.resources);
  containers_.Remove(plan.container.id);
  containers_.Advance(plan.container).revision = ++touches_;
  on_change_();
  return plan;
}

void Inputs::AddPolled(Source as_of, Container container) {
  const MutexLock lock(mutex_);
  if (as_of != source_) return;
  Touched(containers_.Advance(std::move(container)));
}

void Inputs::FinishPoll(Source as_of, const std::set<std::string>& live_ids) {
  const MutexLock lock(mutex_);
  if (as_of != source_) return;
  const bool any_gone = containers_.KeepOnly(live_ids);
  if (!std::exchange(complete_, true) || any_gone) on_change_();
}

void Inputs::FailPoll(Source as_of) {
  const MutexLock lock(mutex_);
  if (as_of == source_ && std::exchange(complete_, false)) on_change_();
}

void Inputs::RecordStored(const Update& update) {
  const MutexLock lock(mutex_);
  Container* container = containers_.Find(update.container_id);
  if (container == nullptr) return;
  container->stored = Overlay(container->stored, update.resources);
  container->update_required = false;
  Touched(*container);
}

void Inputs::RequireUpdate(std::string_view id) {
  const MutexLock lock(mutex_);
  Container* container = containers_.Find(id);
  if (container != nullptr && !std::exchange(container->update_required, true)) on_change_();
}

void Inputs::MarkSandboxed(std::string_view id) {
  const MutexLock lock(mutex_);
  if (Container* container = containers_.Find(id)) container->sandboxed = true;
  on_change_();
}

Inputs::Source Inputs::source() const {
  const MutexLock lock(mutex_);
  return source_;
}

bool Inputs::HasContainerOf(const model::ObjectRef& pod) const {
  const MutexLock lock(mutex_);
  return std::ranges::any_of(containers_.Live(),
                             [&](const Container* one) { return one->pod.uid == pod.uid; });
}

std::optional<Phase> Inputs::PhaseOf(std::string_view id) const {
  const MutexLock lock(mutex_);
  const Container* container = containers_.Find(id);
  return container == nullptr ? std::nullopt : std::optional(container->phase);
}

std::optional<ContainerPlan> Inputs::PlanOf(std::string_view id) const {
  const MutexLock lock(mutex_);
  const Container* container = containers_.Find(id);
  if (container == nullptr) return std::nullopt;
  return planner_->PlanContainer(*container, *pods_);
}

// Plans on copies, so that the runtime's events do not wait for it.
NodePlan Inputs::Plan() const {
  std::shared_ptr<const Planner> planner;
  std::shared_ptr<const model::Pods> pods;
  std::vector<Container> containers;
  bool complete = false;

  {
    const MutexLock lock(mutex_);
    planner = planner_;
    pods = pods_;
    complete = complete_;

    for (const Container* container : containers_.Live()) containers.push_back(*container);
  }
  NodePlan plan = planner->PlanNode(std::move(containers), *pods);
  plan.known_pods = pods;
  plan.complete = complete;

  return plan;
}

void Inputs::Touched(Container& container) {
  container.revision = ++touches_;
  SettleMode(container);
  on_change_();
}

// A container that was created while the driver was away has no annotations to keep its mode.
void Inputs::SettleMode(Container& container) {
  // Whoever pinned it has lifted its limit too, which must come back if it goes to the pool.
  container.mode.automatic |= !container.has_held_claim() && container.stored.unlimited &&
                              container.has_cpuset_of_its_size();
  const bool is_plain = !container.has_held_claim() && !planner_->HasAutoClaims(container.pod);
  if (is_plain && container.mode.own_cpus) return;
  const bool is_guess = !container.mode.mixed && !pods_->contains(container.pod.uid);
  const Container planned = planner_->PlanContainer(container, *pods_).container;
  container.pinned_late |= planned.mode.automatic && !container.mode.automatic &&
                           !container.resized && !container.has_cpuset_of_its_size();
  container.mode = planned.mode;
  // These outlast the pod, which after a forced deletion goes before its containers do.
  container.limit_millis = planned.limit_millis;
  container.pod_limit_millis = planned.pod_limit_millis;
  // CPU shares may stand for the pod's limit, so only the pod can confirm that it asks for more.
  if (is_guess && container.mode.mixed == true) container.mode.mixed.reset();
}

}  // namespace dra_cpu::plan
