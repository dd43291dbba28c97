#include "driver/base/watchdog.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <array>

#include "driver/base/status.h"
#include "driver/base/unique_fd.h"
#include "tests/support/temp_dir.h"
#include "tests/support/test_clock.h"

namespace dra_cpu::testing {
namespace {

// Waits uninterruptibly, as on a frozen disk, until `fifo` has a writer: that is how a parent
// waits for a spawned child to reach its program.
void WaitInKernel(const std::filesystem::path& fifo) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, fifo.c_str(), O_RDONLY, 0);
  std::string program = "true";
  const std::array<char*, 2> arguments = {program.data(), nullptr};
  pid_t child = 0;
  if (posix_spawnp(&child, "true", &actions, nullptr, arguments.data(), environ) == 0) {
    waitpid(child, nullptr, 0);
  }
  posix_spawn_file_actions_destroy(&actions);
}

TEST_CASE("Work that does not end is named, and fails liveness until it does") {
  TestClock clock;
  Watchdog watchdog(clock);
  {
    const Watchdog::Scope slow(watchdog, "counting", Watchdog::Fails::kLiveness);
    CHECK(watchdog.Progress().ok());
    clock.Advance(Watchdog::kHungAfter);
    const Watchdog::Scope fresh(watchdog, "sorting");
    CHECK_THAT(ErrorOf(watchdog.Progress()), Catch::StartsWith("counting has hung for 1"));
    CHECK_FALSE(watchdog.Progress("counting").ok());
    CHECK(watchdog.Progress("sorting").ok());
    CHECK_FALSE(watchdog.Liveness().ok());
  }
  CHECK(watchdog.Progress().ok());
  CHECK(watchdog.Liveness().ok());
}

TEST_CASE("A wait inside the kernel passes liveness, and so does work that pins nothing") {
  const TempDir dir;
  REQUIRE(mkfifo((dir / "fifo").c_str(), 0600) == 0);
  TestClock clock;
  Watchdog watchdog(clock);
  const Watchdog::Scope queued(watchdog, "queuing");
  const std::jthread writer([&] {
    const Watchdog::Scope scope(watchdog, "writing", Watchdog::Fails::kLiveness);
    WaitInKernel(dir / "fifo");
  });
  CHECK(clock.AdvanceUntil([&] {
    return Message(watchdog.Progress("writing")).find("inside the kernel") != std::string::npos &&
           watchdog.Liveness().ok();
  }));
  const UniqueFd opened(open((dir / "fifo").c_str(), O_WRONLY | O_CLOEXEC));
}

}  // namespace
}  // namespace dra_cpu::testing
