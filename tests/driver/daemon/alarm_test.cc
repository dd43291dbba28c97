#include "driver/daemon/alarm.h"

#include <sys/socket.h>

#include <array>
#include <thread>

#include "tests/support/checks.h"

namespace dra_cpu::testing {
namespace {

constexpr std::chrono::milliseconds kBriefly(5);
constexpr std::chrono::hours kForever(1);

TEST_CASE("Rings wake one wait, also without uevents") {
  const daemon::Alarm alarm({});
  CHECK_FALSE(alarm.Wait(kBriefly, {}));
  alarm.Ring();
  alarm.Ring();
  CHECK(alarm.Wait(kForever, {}));
  CHECK_FALSE(alarm.Wait(kBriefly, {}));
}

TEST_CASE("Only uevents about CPUs and memory ring the alarm") {
  std::array<int, 2> ends{};
  REQUIRE(socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, ends.data()) == 0);
  const daemon::Alarm alarm{UniqueFd(ends[0])};
  const UniqueFd kernel(ends[1]);
  const auto [header, rings] =
      GENERATE(table<std::string, bool>({{"offline@/devices/system/cpu/cpu3", true},
                                         {"online@/devices/system/memory/memory40", true},
                                         {"add@/devices/system/node/node2", true},
                                         {"add@/devices/virtual/block/loop0", false}}));
  const std::string uevent = header + '\0' + std::string(200, 'x');
  REQUIRE(send(kernel.get(), uevent.data(), uevent.size(), 0) > 0);
  CHECK(alarm.Wait(kBriefly, {}) == rings);
  CHECK_FALSE(alarm.Wait(kBriefly, {}));
}

TEST_CASE("A stop ends the wait for the alarm") {
  const daemon::Alarm alarm({});
  bool rang = true;
  std::jthread waiter([&](const std::stop_token& stop) { rang = alarm.Wait(kForever, stop); });
  waiter = {};
  CHECK_FALSE(rang);
}

}  // namespace
}  // namespace dra_cpu::testing
