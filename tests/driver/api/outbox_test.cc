#include "driver/api/outbox.h"

#include <atomic>

#include "tests/support/checks.h"

namespace dra_cpu::testing {
namespace {

// Stands still, so that no pause ends by itself.
class StoppedClock : public Clock {
 public:
  Time Now() const override { return Time(std::chrono::milliseconds(millis)); }
  std::atomic<int> millis = 0;

 private:
  Duration Resolution() const override { return std::chrono::milliseconds(5); }
};

TEST_CASE("A write that waits to be tried again holds up no other") {
  StoppedClock clock;
  std::atomic<int> failures = 0;
  std::atomic<int> successes = 0;
  api::Outbox outbox(clock);
  outbox.Write("a", [&] {
    ++failures;
    return absl::UnavailableError("down");
  });
  outbox.Write("b", [&] {
    ++successes;
    return absl::OkStatus();
  });
  clock.millis = 100;
  REQUIRE(Eventually([&] { return successes == 1; }));
  CHECK(failures == 1);
  clock.millis = 1000;
  CHECK(Eventually([&] { return failures == 2; }));
  CHECK(successes == 1);
}

}  // namespace
}  // namespace dra_cpu::testing
