#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "driver/base/mutex.h"
#include "driver/plan/container_set.h"
#include "driver/plan/node_plan.h"

namespace dra_cpu::plan {

// Where the inputs of a plan meet: the ledger, the pods and the containers. Safe to share between
// threads, and no method waits for anything but its lock.
class Inputs {
 public:
  // How the containers are being learned. The number changes whenever the way does, which tells a
  // poll that its list is out of date.
  struct Source {
    bool events = false;  // NRI's, and not polls.
    uint64_t number = 0;

    friend bool operator==(const Source&, const Source&) = default;
  };

  // `on_change` is called whenever the plan may have changed. It must not block.
  Inputs(std::shared_ptr<const ledger::Snapshot> snapshot, Policy policy,
         std::function<void()> on_change);

  void SetSnapshot(std::shared_ptr<const ledger::Snapshot> snapshot);
  void SetPods(std::shared_ptr<const model::Pods> pods);

  // NRI's events, from the list that starts them to their end.
  void Synchronize(std::vector<Container> containers);
  void Advance(Container container);
  void Refresh(Container container);
  void Remove(std::string_view id);
  void RemoveSandbox(std::string_view sandbox_id);
  void EndEvents();

  // Adds a container that is being created. If it holds a claim, it gets `take_live_folder()`.
  ContainerPlan Create(Container container,
                       const std::function<std::string(const Split&)>& take_live_folder);

  // What polling has found. Each does nothing unless `as_of` is still the source.
  void AddPolled(Source as_of, Container container);
  void FinishPoll(Source as_of, const std::set<std::string>& live_ids);
  void FailPoll(Source as_of);

  // The runtime has accepted an update; or it must be sent one, whatever it has stored.
  void RecordStored(const Update& update);
  void RequireUpdate(std::string_view id);

  // The container runs, but not in its own cgroup.
  void MarkSandboxed(std::string_view id);

  Source source() const;
  bool HasContainerOf(const model::ObjectRef& pod) const;
  std::optional<Phase> PhaseOf(std::string_view id) const;
  std::optional<ContainerPlan> PlanOf(std::string_view id) const;
  NodePlan Plan() const;
  const Policy& policy() const { return policy_; }

 private:
  void Touched(Container& container) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void SettleMode(Container& container) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Policy policy_;
  const std::function<void()> on_change_;

  mutable Mutex mutex_;
  std::shared_ptr<const Planner> planner_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<const model::Pods> pods_ ABSL_GUARDED_BY(mutex_);
  mutable ContainerSet containers_ ABSL_GUARDED_BY(mutex_);
  Source source_ ABSL_GUARDED_BY(mutex_);
  bool complete_ ABSL_GUARDED_BY(mutex_) = false;
  uint64_t touches_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace dra_cpu::plan
