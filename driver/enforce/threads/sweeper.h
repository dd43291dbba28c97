#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "driver/enforce/enforcer.h"
#include "driver/enforce/threads/census.h"
#include "driver/enforce/threads/groups.h"
#include "driver/enforce/threads/placement.h"

namespace dra_cpu::threads {

// Keeps helper threads off the CPUs of workers and under their cap, and pins `workerThreads`. No
// event tells of a thread that starts or pins itself, so it sweeps them all, again and again.
class Sweeper : public enforce::Enforcer {
 public:
  static constexpr std::chrono::milliseconds kPeriod{900};

  // Unless `enabled`, it only takes back what an earlier daemon has left, as far as it may.
  Sweeper(const enforce::Cgroups& cgroups, const Clock& clock, bool enabled)
      : cgroups_(cgroups), clock_(clock), enabled_(enabled) {}

  std::string_view task() const override { return "placing threads"; }
  model::Outcome Reconcile(const plan::NodePlan& plan, enforce::Trigger trigger) override;
  Time next_due() const override;

  // Gives back the affinities that it changed, and removes its cgroups.
  absl::Status Undo(const plan::NodePlan& idle) const;

 private:
  struct Swept {
    Time at;
    plan::Split split;
    absl::Status outcome;
    std::optional<Groups> groups;
    std::optional<int64_t> cap_millis;
    std::optional<CpuSet> cpuset;  // As the kernel had it.
    CpuSet busy;

    // The split, other containers' workers and the limit for which the threads are in place.
    std::optional<std::tuple<plan::Split, CpuSet, int64_t>> placed_for;
    std::optional<std::pair<Time, std::chrono::microseconds>> use;  // Until it has groups.
    Census census;
  };

  absl::Status Sweep(const plan::ContainerPlan& plan, Swept& swept) const;
  CpuSet TakenFrom(const Swept& swept) const;
  bool IsOverLimit(const plan::ContainerPlan& plan, Swept& swept) const;
  absl::StatusOr<Cpuset> ReadCpuset(const plan::ContainerPlan& plan) const;
  absl::Status Restore(const plan::ContainerPlan& plan) const;

  const enforce::Cgroups& cgroups_;
  const Clock& clock_;
  const bool enabled_;
  std::map<std::string, Swept> swept_;  // By container id.
  model::Findings left_over_;
};

}  // namespace dra_cpu::threads
