#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "driver/base/clock.h"
#include "driver/base/mutex.h"
#include "driver/enforce/enforcer.h"
#include "driver/enforce/report.h"
#include "driver/tuning/journal.h"

namespace dra_cpu::tuning {

using Shortfalls = std::vector<enforce::Shortfall>;

// What the claims ask of the host.
struct Wanted {
  const Machine& machine;
  CpuSet pool;                          // Never empty.
  std::map<int, state::Tuning> by_cpu;  // The online CPUs that ask for anything.
  CpuSet quiet;                         // None of them is in the pool.
};

Wanted WantedBy(const pinning::NodePlan& plan);

// Keeps one kind of the host's settings as the claims want it. Undoing is reconciling to no claims.
// With none, and nothing in its journal, it does not even read the host. What it cannot do is a
// shortfall, which is reported and tried again on the timer, and keeps nothing from starting.
class HostEnforcer : public enforce::Enforcer {
 public:
  enforce::Outcome Reconcile(const std::shared_ptr<const pinning::NodePlan>& plan,
                             enforce::Trigger trigger) final;
  absl::Status Undo(const pinning::NodePlan& idle) final;

  // These two are safe from any thread.
  Shortfalls shortfalls() const;

  // Waits for a pass that knew the claim, and returns whether there was one.
  bool AwaitPassWith(const state::Claim& claim, const Clock& clock, Time deadline);

 protected:
  HostEnforcer(const Host& host, std::string_view journal) : host_(host), journal_(host, journal) {}

  virtual bool HasWork(const Wanted& wanted) const { return !wanted.quiet.empty(); }
  virtual Shortfalls Apply(const Wanted& wanted) = 0;

  const Host& host() const { return host_; }
  Journal& journal() { return journal_; }

 private:
  Shortfalls ApplyIfNeeded(const Wanted& wanted);

  const Host host_;
  Journal journal_;
  std::optional<std::map<int, state::Tuning>> applied_;

  Signal passed_;
  mutable Mutex mutex_;
  std::shared_ptr<const state::Snapshot> seen_ ABSL_GUARDED_BY(mutex_);
  Shortfalls shortfalls_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace dra_cpu::tuning
