#include "driver/base/worker.h"

#include <pthread.h>

#include <array>

#include "driver/base/latest.h"
#include "tests/support/checks.h"
#include "tests/support/test_clock.h"

namespace dra_cpu::testing {
namespace {

using namespace std::chrono_literals;

struct LoggingWorker {
  Worker::Work Logs(const std::string& word, Duration again_after = {}) {
    return [=, this] {
      const Time again = again_after > 0s ? clock.Now() + again_after : kNever;
      log.Update([&](std::string& text) { text += word; });
      return again;
    };
  }

  bool LogBecomes(const std::string& text) const {
    return Eventually([&] { return log.Get() == text; });
  }

  TestClock clock;
  Latest<std::string> log;
  Worker worker{"named", clock};
};

TEST_CASE_METHOD(LoggingWorker, "Work runs in the order in which it falls due") {
  worker.Post("late", 2h, Logs("c"));
  worker.Post("soon", 1h, Logs("b"));
  worker.Post("now", {}, Logs("a"));
  CHECK(LogBecomes("a"));
  clock.Advance(2h);
  CHECK(LogBecomes("abc"));
}

TEST_CASE_METHOD(LoggingWorker, "Newer work takes the place, and keeps the earlier time") {
  worker.Post("key", 1h, Logs("old"));
  worker.Post("key", 5h, Logs("new"));
  clock.Advance(1h);
  CHECK(LogBecomes("new"));
  CHECK(worker.waiting() == 0);
}

TEST_CASE_METHOD(LoggingWorker, "Work runs again when it asks to, until the worker stops") {
  worker.Post("key", {}, Logs("a", 1h));
  REQUIRE(LogBecomes("a"));
  clock.Advance(1h);
  CHECK(LogBecomes("aa"));
  worker.Stop();
  CHECK(worker.stop_token().stop_requested());
  CHECK(worker.waiting() == 1);
}

TEST_CASE_METHOD(LoggingWorker, "A worker's thread has its name") {
  worker.Post("key", {}, [this] {
    std::array<char, 16> name{};
    pthread_getname_np(pthread_self(), name.data(), name.size());
    log.Set(name.data());
    return kNever;
  });
  CHECK(LogBecomes("named"));
}

}  // namespace
}  // namespace dra_cpu::testing
