#pragma once

#include <atomic>
#include <chrono>

#include "driver/base/clock.h"
#include "tests/support/checks.h"

namespace dra_cpu::testing {

// Runs like the system's clock, so that short pauses end by themselves, and jumps when told to.
class TestClock : public Clock {
 public:
  void Advance(Duration duration) { ahead_ += duration.count(); }

  // From now on it only jumps.
  void Stop() { stopped_at_ = Clock::Now(); }

  // Eventually(), while a second passes at each look.
  template <typename Condition>
  bool AdvanceUntil(const Condition& condition) {
    return Eventually([&] {
      if (condition()) return true;
      Advance(std::chrono::seconds(1));
      return false;
    });
  }

  Time Now() const override {
    return std::min(Clock::Now(), stopped_at_.load()) + Duration(ahead_);
  }
  std::chrono::system_clock::time_point WallTime() const override {
    return Clock::WallTime() + Duration(ahead_);
  }

 private:
  Duration Resolution() const override { return std::chrono::milliseconds(5); }

  std::atomic<Duration::rep> ahead_ = 0;
  std::atomic<Time> stopped_at_ = Time::max();
};

}  // namespace dra_cpu::testing
