#include "driver/daemon/alarm.h"

#include <linux/netlink.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <string_view>
#include <utility>

namespace dra_cpu::daemon {

UniqueFd OpenUevents() {
  UniqueFd uevents(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_KOBJECT_UEVENT));
  const sockaddr_nl from_kernel{.nl_family = AF_NETLINK, .nl_groups = 1};
  if (!uevents.valid() || bind(uevents.get(), reinterpret_cast<const sockaddr*>(&from_kernel),
                               sizeof from_kernel) != 0) {
    return {};
  }
  return uevents;
}

Alarm::Alarm(UniqueFd uevents)
    : uevents_(std::move(uevents)), bell_(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) {}

void Alarm::Ring() const { eventfd_write(bell_.get(), 1); }

bool Alarm::Wait(std::chrono::milliseconds longest, const std::stop_token& stop) const {
  const std::stop_callback on_stop(stop, [this] { Ring(); });
  const auto deadline = std::chrono::steady_clock::now() + longest;
  std::array<pollfd, 2> sources = {
      {{.fd = bell_.get(), .events = POLLIN}, {.fd = uevents_.get(), .events = POLLIN}}};
  for (auto left = longest; left.count() > 0;
       left = std::chrono::ceil<decltype(left)>(deadline - std::chrono::steady_clock::now())) {
    if (poll(sources.data(), sources.size(), static_cast<int>(left.count())) <= 0) continue;
    eventfd_t rings = 0;
    eventfd_read(bell_.get(), &rings);
    if (DrainUevents() || rings > 0) return !stop.stop_requested();
  }
  return false;
}

// Returns whether any may be about CPUs or memory. One starts "offline@/devices/system/cpu/cpu3".
bool Alarm::DrainUevents() const {
  bool relevant = false;
  std::array<char, 64> start{};
  ssize_t size = 0;
  while ((size = recv(uevents_.get(), start.data(), start.size(), MSG_DONTWAIT)) > 0) {
    relevant |=
        std::string_view(start.data(), size).find("@/devices/system/") != std::string_view::npos;
  }
  return relevant || (size < 0 && errno == ENOBUFS);  // Some were dropped.
}

}  // namespace dra_cpu::daemon
