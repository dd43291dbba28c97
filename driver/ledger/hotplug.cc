#include "driver/ledger/hotplug.h"

#include <linux/netlink.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <string_view>
#include <utility>

#include "driver/base/status.h"
#include "driver/ledger/memory_room.h"

namespace dra_cpu::ledger {

UniqueFd OpenUevents() {
  UniqueFd uevents(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_KOBJECT_UEVENT));
  const sockaddr_nl from_kernel{.nl_family = AF_NETLINK, .nl_groups = 1};
  if (!uevents.valid() || bind(uevents.get(), reinterpret_cast<const sockaddr*>(&from_kernel),
                               sizeof from_kernel) != 0) {
    return {};
  }
  return uevents;
}

void ListenForHotplug(const UniqueFd& uevents, const std::function<void()>& on_hotplug,
                      const std::stop_token& stop) {
  const UniqueFd stopped(eventfd(0, EFD_CLOEXEC));
  const std::stop_callback on_stop(stop, [&] { eventfd_write(stopped.get(), 1); });
  std::array<pollfd, 2> sources = {
      {{.fd = stopped.get(), .events = POLLIN}, {.fd = uevents.get(), .events = POLLIN}}};
  while (!stop.stop_requested()) {
    poll(sources.data(), sources.size(), -1);
    std::array<char, 64> start{};  // As in "offline@/devices/system/cpu/cpu3".
    const ssize_t size = recv(uevents.get(), start.data(), start.size(), MSG_DONTWAIT);
    const bool some_were_dropped = size < 0 && errno == ENOBUFS;
    const std::string_view text(start.data(), start.size());
    if (some_were_dropped || text.find("@/devices/system/") != std::string_view::npos) on_hotplug();
  }
}

absl::StatusOr<Machine> MachineCache::Read() {
  std::string fingerprint = HotplugFingerprint(host_root_);
  if (fingerprint == fingerprint_ && !machine_.online.empty()) return machine_;
  ASSIGN_OR_RETURN(Machine machine, ReadMachine(host_root_, overrides_));
  if (fingerprint != HotplugFingerprint(host_root_)) return absl::AbortedError("CPUs are changing");
  for (NumaNode& node : machine.numa_nodes) {
    const auto known = std::ranges::find(machine_.numa_nodes, node.id, &NumaNode::id);
    if (known == machine_.numa_nodes.end() || !known->memory_bytes || !node.memory_bytes) continue;
    const auto [least, most] = std::minmax(*known->memory_bytes, *node.memory_bytes);
    if (most - least <= MemoryDrift(most)) node.memory_bytes = known->memory_bytes;
  }
  fingerprint_ = std::move(fingerprint);
  return machine_ = std::move(machine);
}

}  // namespace dra_cpu::ledger
