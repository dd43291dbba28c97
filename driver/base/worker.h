#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <thread>

#include "driver/base/clock.h"
#include "driver/base/mutex.h"

namespace dra_cpu {

// Starts a thread that `top -H` shows as `name`, which may have 15 characters.
std::jthread StartThread(const char* name, std::function<void(const std::stop_token&)> body);

// A named thread that runs posted work, one piece at a time, in the order in which it falls due.
// Safe to share between threads. Stop it before anything that its work uses is destroyed.
class Worker {
 public:
  // Returns when it wants to run again, which may be kNever.
  using Work = std::function<Time()>;

  Worker(const char* name, const Clock& clock);

  // Does not block. If work with that key is waiting, `work` takes its place, at the earlier of
  // their two times.
  void Post(const std::string& key, Duration delay, Work work);

  // Waits for the work in progress, and runs no more.
  void Stop() { thread_ = {}; }

  // For work that should end early when the worker stops.
  const std::stop_token& stop_token() const { return stop_; }
  size_t waiting() const;

 private:
  struct Waiting {
    Time due = kNever;
    Work work;
  };

  void Run(const std::stop_token& stop);
  Waiting& Schedule(const std::string& key, Time due) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Time NextDue() const;

  const Clock& clock_;
  Signal posted_;
  mutable Mutex mutex_;
  std::map<std::string, Waiting> by_key_ ABSL_GUARDED_BY(mutex_);
  std::set<std::pair<Time, std::string>> by_time_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;
  const std::stop_token stop_ = thread_.get_stop_token();
};

}  // namespace dra_cpu
