// Noticing CPUs and memory that come and go.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <thread>

#include "absl/status/statusor.h"
#include "driver/base/unique_fd.h"
#include "topology/machine.h"

namespace dra_cpu::ledger {

// A socket on which the kernel announces devices that come and go, or none if it refuses one. It
// needs no privilege, but stays silent inside a user namespace.
UniqueFd OpenUevents();

// Calls `on_hotplug` for each uevent that may be about CPUs or memory, until it is stopped.
void ListenForHotplug(const UniqueFd& uevents, const std::function<void()>& on_hotplug,
                      const std::stop_token& stop);

// Reads the machine again only when it has changed. A NUMA node whose size has only drifted keeps
// the size that it had.
class MachineCache {
 public:
  MachineCache(std::filesystem::path host_root, MemoryOverrides overrides)
      : host_root_(std::move(host_root)), overrides_(std::move(overrides)) {}

  // Returns Aborted while CPUs change one after another: what was read may never have been true.
  absl::StatusOr<Machine> Read();

 private:
  const std::filesystem::path host_root_;
  const MemoryOverrides overrides_;
  std::string fingerprint_;
  Machine machine_;
};

}  // namespace dra_cpu::ledger
