#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "driver/base/clock.h"
#include "driver/base/mutex.h"
#include "driver/cri/client.h"
#include "driver/enforce/cgroups.h"
#include "driver/enforce/enforcer.h"
#include "driver/enforce/runtime_updates.h"
#include "driver/pinning/tracker.h"
#include "driver/pinning/violations.h"

namespace dra_cpu::enforce {

// Keeps every container on its planned CPUs. It writes the cgroup, which takes effect at once, and
// then has the runtime store the same value, which makes it last.
class Cpusets : public Enforcer {
 public:
  // `wake` asks for another Reconcile().
  Cpusets(const Cgroups& cgroups, cri::Client& client, pinning::Tracker& tracker,
          const Clock& clock, std::function<void()> wake);

  std::string_view task() const override { return "setting cpusets"; }
  Outcome Reconcile(const std::shared_ptr<const pinning::NodePlan>& plan, Trigger trigger) override;
  absl::Status Undo(const pinning::NodePlan& idle) override;

  // The rest are safe from any thread.

  // What the last Reconcile() left. Null before the first.
  std::shared_ptr<const pinning::Observation> observation() const;

  // The same from a Reconcile() that begins now, unless that takes until `deadline`.
  std::shared_ptr<const pinning::Observation> Observe(Time deadline);

  // Waits until the others have left a prepared claim's CPUs, and returns whether they have.
  bool AwaitVacated(const state::Claim& claim, Time deadline);

  // Unless empty: an update that the runtime does not answer, and what that means.
  std::string HungUpdate() const { return updates_.Hang(); }

  // How often a cpuset that was right has been found changed.
  uint64_t drift_count() const { return drift_count_; }

 private:
  // What earlier passes saw of one container.
  struct History {
    std::optional<CpuSet> verified;   // Its cpuset when it was last seen to be right.
    std::optional<Time> wrong_since;  // Unset while it is right.
    int drifts = 0;                   // Since the timer last found it right.
    CpuSet drifted_to;
    bool has_run = false;  // In its own cgroup, as far as that can be told.
  };

  struct Attempt {
    absl::StatusOr<CpuSet> cpus;  // After any write.
    absl::Status write;
  };

  bool FindsSandbox(const pinning::ContainerPlan& plan, History& history);
  Attempt Apply(const pinning::ContainerPlan& plan, History& history, Trigger trigger);
  bool IsOwnEarlierValue(const std::string& id, const CpuSet& cpus) const;
  std::optional<RuntimeUpdates::Need> NeedOf(const pinning::ContainerPlan& plan,
                                             const Attempt& attempt) const;
  pinning::Reading Judge(const pinning::ContainerPlan& plan, const Attempt& attempt,
                         bool needs_update, History& history);
  std::string Diagnose(const pinning::ContainerPlan& plan, const Attempt& attempt) const;

  const Cgroups& cgroups_;
  cri::Client& client_;
  pinning::Tracker& tracker_;
  const Clock& clock_;
  const std::function<void()> wake_;
  std::map<std::string, History> histories_;  // By container id.
  std::atomic<uint64_t> drift_count_ = 0;

  Signal observed_;
  mutable Mutex mutex_;
  std::shared_ptr<const pinning::Observation> observation_ ABSL_GUARDED_BY(mutex_);
  Time observed_from_ ABSL_GUARDED_BY(mutex_);

  RuntimeUpdates updates_;
};

}  // namespace dra_cpu::enforce
