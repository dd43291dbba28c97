#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "driver/base/mutex.h"
#include "driver/config/paths.h"
#include "driver/enforce/enforcer.h"
#include "driver/usage/account.h"

namespace dra_cpu::usage {

struct Reading {
  struct OfClaim {
    std::shared_ptr<const model::Claim> claim;
    ClaimUsage usage;
  };

  Spent total;  // Of all claims since the daemon began.
  std::vector<OfClaim> claims;
};

// Keeps an account for each claim. It reads the counters when it is asked, when a claim's CPUs or
// holders change, and on the loop's timer, which finds disturbed claims. Safe to share between
// threads.
class Meter : public enforce::Enforcer {
 public:
  Meter(const Paths& paths, const Clock& clock)
      : proc_stat_(paths.proc_stat), cgroups_(paths.host_root), clock_(clock) {}

  std::string_view task() const override { return "reading the use of claimed CPUs"; }
  model::Outcome Reconcile(const plan::NodePlan& plan, enforce::Trigger trigger) override;

  // Without `wait` and remote memory. Anyone can scrape, and idle time is counted in steps of 10
  // ms, so a reading that is under half a second old is given again.
  Reading Read();

  // With them, which takes more files.
  Usages ReadInDetail();

 private:
  struct Holder {
    std::string cgroup;
    bool confined = false;  // To the claim's CPUs.
    friend bool operator==(const Holder&, const Holder&) = default;
  };

  // What is measured for a claim.
  struct Subject {
    CpuSet cpus;
    std::optional<std::map<std::string, Holder>> holders;  // By container id. Unset: not known.
    friend bool operator==(const Subject&, const Subject&) = default;
  };

  struct Entry {
    std::shared_ptr<const model::Claim> claim;
    Subject subject;
    CpuSet memory_nodes;
    Account account;
    std::map<std::string, double> waits;  // The last reading of each holder.
    double wait = 0;
    bool disturbed = false;
  };

  static std::map<std::string, Subject> SubjectsOf(const plan::NodePlan& plan);
  void Measure(const std::map<int, CpuTimes>& times, Time now, Entry& entry)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void MeasureAll() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::filesystem::path proc_stat_;
  const enforce::Cgroups cgroups_;
  const Clock& clock_;

  Mutex mutex_;
  std::map<std::string, Entry> entries_ ABSL_GUARDED_BY(mutex_);  // By claim UID.
  Time measured_at_ ABSL_GUARDED_BY(mutex_);
  Spent total_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace dra_cpu::usage
