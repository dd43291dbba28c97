#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <thread>

#include "driver/base/backoff.h"
#include "driver/base/clock.h"
#include "driver/base/mutex.h"
#include "driver/plan/inputs.h"
#include "driver/runtime/cri/client.h"

namespace dra_cpu::enforce {

// Has the runtime store containers' resources, one CRI call at a time, on a thread of its own. That
// is what makes a cpuset last: systemd and any later update both put the stored one back. Safe to
// share between threads, and no method waits for the runtime.
class RuntimeUpdates {
 public:
  struct Need {
    plan::Resources resources;

    // Not zero if its cgroup is right already, and it is no holder. Each call costs the runtime
    // some 17 ms, so these wait this long, and then go slowly.
    Duration delay{};

    bool can_wait() const { return delay > Duration(); }
  };

  // `on_attempt` is called after each call, whatever its outcome.
  RuntimeUpdates(cri::Client& client, plan::Inputs& inputs, const Clock& clock,
                 std::function<void()> on_attempt);

  // Replaces what is needed, by container id. A need that outlasts its update is tried again, ever
  // more slowly.
  void SetNeeds(const std::map<std::string, Need>& needs);

  // How the last attempt at a current need went; unset before the first has ended.
  std::optional<absl::Status> LastAttempt(const std::string& id) const;

  std::optional<plan::Update> in_flight() const;

  // Unless empty: a running container whose update the runtime has not answered for some seconds.
  std::string Hang() const;

 private:
  struct Job {
    Need need;
    Time due = kNever;
    Backoff backoff{std::chrono::milliseconds(400), std::chrono::seconds(60)};
    std::optional<absl::Status> last_attempt;
  };

  void Run(const std::stop_token& stop);
  std::optional<plan::Update> Begin(Time& next_due);
  void Finish(const plan::Update& update, const absl::Status& outcome);

  cri::Client& client_;
  plan::Inputs& inputs_;
  const Clock& clock_;
  const std::function<void()> on_attempt_;

  Signal needs_set_;
  std::atomic<bool> needs_changed_ = false;
  mutable Mutex mutex_;
  std::map<std::string, Job> jobs_ ABSL_GUARDED_BY(mutex_);
  std::optional<plan::Update> in_flight_ ABSL_GUARDED_BY(mutex_);
  Time rested_at_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, Time> unanswered_since_ ABSL_GUARDED_BY(mutex_);  // By container id.

  std::jthread thread_;
};

}  // namespace dra_cpu::enforce
