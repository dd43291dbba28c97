#include "driver/ledger/hotplug.h"

#include <sys/ioctl.h>
#include <sys/socket.h>

#include <array>
#include <atomic>

#include "tests/support/checks.h"

namespace dra_cpu::testing {
namespace {

TEST_CASE("Only uevents about CPUs and memory count as hotplug") {
  std::array<int, 2> ends{};
  REQUIRE(socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, ends.data()) == 0);
  const UniqueFd uevents(ends[0]);
  const UniqueFd kernel(ends[1]);
  for (const std::string header :
       {"offline@/devices/system/cpu/cpu3", "add@/devices/virtual/block/loop0",
        "online@/devices/system/memory/memory40", "add@/devices/system/node/node2"}) {
    const std::string uevent = header + '\0' + std::string(200, 'x');
    REQUIRE(send(kernel.get(), uevent.data(), uevent.size(), 0) > 0);
  }
  std::atomic<int> count = 0;
  {
    const std::jthread listener([&](const std::stop_token& stop) {
      ledger::ListenForHotplug(uevents, [&] { ++count; }, stop);
    });
    CHECK(Eventually([&] {
      int unread = 0;
      return ioctl(uevents.get(), FIONREAD, &unread) == 0 && unread == 0;
    }));
  }
  CHECK(count == 3);
}

}  // namespace
}  // namespace dra_cpu::testing
