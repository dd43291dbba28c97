// Every timer goes through a Clock, so that a test can advance it. Only the deadlines of socket
// calls, which the kernel or gRPC keeps, run on real time.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <stop_token>
#include <string>

#include "driver/base/mutex.h"

namespace dra_cpu {

using Time = std::chrono::steady_clock::time_point;
using Duration = std::chrono::steady_clock::duration;

inline constexpr Time kNever = Time::max();

// As Kubernetes writes a time: RFC 3339, in UTC, to the second.
std::string Timestamp(std::chrono::system_clock::time_point time);

// Tells the threads in Clock::Await() to look at their condition again.
class Signal {
 public:
  void Notify();

 private:
  friend class Clock;

  uint64_t count();
  void WaitPast(uint64_t seen, Duration longest);

  Mutex mutex_;
  std::condition_variable_any notified_;
  uint64_t count_ ABSL_GUARDED_BY(mutex_) = 0;
};

// The system's time. Safe to share between threads.
class Clock {
 public:
  virtual ~Clock() = default;

  virtual Time Now() const { return std::chrono::steady_clock::now(); }

  // For comparing with the API server's timestamps.
  virtual std::chrono::system_clock::time_point WallTime() const {
    return std::chrono::system_clock::now();
  }

  // Waits until `done` gives true, and asks it again whenever `changed` is notified. Returns false
  // if the deadline or a stop comes first.
  bool Await(Signal& changed, const std::function<bool()>& done, const std::stop_token& stop,
             Time deadline = kNever) const;

  // Returns false, at once, if a stop is requested before the time is up.
  bool Sleep(Duration duration, const std::stop_token& stop) const;

 protected:
  // The longest that a wait may go without reading Now() again.
  virtual Duration Resolution() const { return std::chrono::hours(1); }
};

inline const Clock kSystemClock;

}  // namespace dra_cpu
