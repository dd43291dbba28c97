#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "driver/base/mutex.h"
#include "driver/model/finding.h"

namespace dra_cpu::model {

// The parts of the daemon that report how they fare.
enum class Part {
  // Each of these has a condition of its own in the node's status.
  kKubelet,
  kSlices,
  kNri,
  kCri,
  kPodWatch,
  kKillWatch,
  // An error of any of these is that of the condition `state`.
  kLedger,
  kKubeletSync,
  kClaimFiles,
  kLiveFiles,
  kTuning,
  kThreads,
  kUsage,
  kClaimStatuses,
  kAutoClaims,
};

// How one part's last piece of work went.
struct Outcome {
  absl::Status error;  // With its fix.
  Findings findings;
  std::string peer;       // Of kNri: the runtime's name and version.
  uint64_t revision = 0;  // Of kTuning: the ledger's revision for which it has done all it can.

  friend bool operator==(const Outcome&, const Outcome&) = default;
};

using Outcomes = std::map<Part, Outcome>;

// Where each part leaves its latest outcome. Safe to share between threads, and never blocks.
class Board {
 public:
  // Returns whether the outcome has an error that the last one did not, and so is worth a log line.
  bool Set(Part part, const Outcome& outcome) {
    const MutexLock lock(mutex_);
    const Outcome before = std::exchange(outcomes_[part], outcome);
    if (before != outcome && on_change_) on_change_();
    return !outcome.error.ok() && outcome.error != before.error;
  }

  Outcomes Get() const {
    const MutexLock lock(mutex_);
    return outcomes_;
  }

  // `on_change` must not block. The one that it replaces is not called again.
  void SetListener(std::function<void()> on_change) {
    const MutexLock lock(mutex_);
    on_change_ = std::move(on_change);
  }

 private:
  mutable Mutex mutex_;
  Outcomes outcomes_ ABSL_GUARDED_BY(mutex_);
  std::function<void()> on_change_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace dra_cpu::model
