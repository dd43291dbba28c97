#include "driver/base/clock.h"

#include <future>

#include "tests/support/test_clock.h"

namespace dra_cpu::testing {
namespace {

TEST_CASE("A wait ends with its condition, its deadline or a stop") {
  TestClock clock;
  Signal changed;
  std::atomic<bool> done = false;
  std::stop_source stop;
  const Time deadline = clock.Now() + std::chrono::hours(1);
  std::future<bool> outcome = std::async(std::launch::async, [&] {
    return clock.Await(changed, [&] { return done.load(); }, stop.get_token(), deadline);
  });
  SECTION("the condition") {
    done = true;
    changed.Notify();
    CHECK(outcome.get());
  }
  SECTION("the deadline") {
    clock.Advance(std::chrono::hours(1));
    CHECK_FALSE(outcome.get());
  }
  SECTION("a stop") {
    stop.request_stop();
    CHECK_FALSE(outcome.get());
  }
}

}  // namespace
}  // namespace dra_cpu::testing
