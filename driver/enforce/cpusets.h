#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "driver/enforce/cgroups.h"
#include "driver/enforce/enforcer.h"
#include "driver/enforce/intrusions.h"
#include "driver/enforce/observation.h"
#include "driver/enforce/runtime_updates.h"

namespace dra_cpu::enforce {

// Keeps every container on its planned CPUs. It writes the cgroup, which takes effect at once, and
// then has the runtime store the same value, which makes it last. One call at a time.
class Cpusets {
 public:
  // `wake` asks for another Reconcile().
  Cpusets(const Cgroups& cgroups, cri::Client& client, plan::Inputs& inputs, const Clock& clock,
          std::function<void()> wake);

  // After a change it touches only the cgroups of containers whose plan or state has changed.
  Observation Reconcile(const std::shared_ptr<const plan::NodePlan>& plan, Trigger trigger);

  // Reconciles to the plan of a node with no claims, and returns when the runtime has stored it.
  absl::Status Undo(const plan::NodePlan& idle);

 private:
  // One visit to a container's cgroup.
  struct Visit {
    Time at;
    uint64_t revision = 0;  // The container's.
    CpuSet wanted_cpus;
    plan::Resources wanted_resources;
    absl::StatusOr<CpuSet> cpus;  // After any write.
    absl::Status write;
    bool mems_differ = false;
  };

  // What earlier passes saw of one container.
  struct History {
    std::optional<Visit> visit;       // The last.
    std::optional<CpuSet> verified;   // Its cpuset when it was last seen to be right.
    std::optional<Time> wrong_since;  // Unset while it is right.
    int drifts = 0;                   // Since the timer last found it right.
    CpuSet drifted_to;
    bool has_run = false;  // In its own cgroup, as far as that can be told.
  };

  bool FindsSandbox(const plan::ContainerPlan& plan, History& history);
  bool StillHolds(const Visit& visit, const plan::ContainerPlan& plan) const;
  Visit Apply(const plan::ContainerPlan& plan, History& history, Trigger trigger);
  bool IsOwnEarlierValue(const std::string& id, const CpuSet& cpus) const;
  Reading Judge(const plan::ContainerPlan& plan, bool needs_update, History& history);
  std::pair<std::string, std::string> Diagnose(const plan::ContainerPlan& plan,
                                               const Visit& visit) const;

  static std::optional<RuntimeUpdates::Need> NeedOf(const plan::ContainerPlan& plan,
                                                    const Visit& visit);

  const Cgroups& cgroups_;
  cri::Client& client_;
  plan::Inputs& inputs_;
  const Clock& clock_;

  std::map<std::string, History> histories_;  // By container id.
  uint64_t drifts_ = 0;
  Intrusions intrusions_;
  uint64_t intrusion_count_ = 0;
  CpuSet inherited_affinity_;
  RuntimeUpdates updates_;
};

}  // namespace dra_cpu::enforce
