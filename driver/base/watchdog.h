#pragma once

#include <sys/types.h>

#include <list>
#include <string_view>

#include "absl/status/status.h"
#include "driver/base/clock.h"
#include "driver/base/mutex.h"

namespace dra_cpu {

// Notices work that should take a moment and does not end. Safe to share between threads.
class Watchdog {
 public:
  static constexpr std::chrono::seconds kHungAfter{10};

  // What a hang costs. Only work that pins containers is worth a restart.
  enum class Fails { kReadiness, kLiveness };

  struct Work {
    std::string_view task;
    Fails fails;
    Time since;
    pid_t thread;
  };

  // Watches the calling thread for as long as it lives. `task` is a literal, such as "writing the
  // ledger".
  class Scope {
   public:
    Scope(Watchdog& watchdog, std::string_view task, Fails fails = Fails::kReadiness);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    Watchdog& watchdog_;
    std::list<Work>::iterator work_;
  };

  explicit Watchdog(const Clock& clock) : clock_(clock) {}

  // Unavailable if `task` hangs or, with none given, if anything does.
  absl::Status Progress(std::string_view task = {}) const;

  // An error only if a new process would do better. It would not while the thread waits inside the
  // kernel: it would wait there too, and new containers would go unpinned meanwhile.
  absl::Status Liveness() const;

 private:
  absl::Status FirstHang(const std::function<bool(const Work&)>& counts) const;

  const Clock& clock_;
  mutable Mutex mutex_;
  std::list<Work> running_ ABSL_GUARDED_BY(mutex_);  // Oldest first.
};

}  // namespace dra_cpu
