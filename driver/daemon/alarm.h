#pragma once

#include <chrono>
#include <stop_token>

#include "cdi/unique_fd.h"

namespace dra_cpu::daemon {

// A socket on which the kernel announces devices that come and go, or none if it refuses one. It
// needs no privilege, but stays silent inside a user namespace.
UniqueFd OpenUevents();

// Lets a thread sleep until there is a reason to look around: a call to Ring(), or a uevent about
// CPUs or memory.
class Alarm {
 public:
  explicit Alarm(UniqueFd uevents);

  // Does not block, and is safe from any thread. Rings before a wait count as one.
  void Ring() const;

  // Returns whether it rang before `longest` was over or a stop was requested.
  bool Wait(std::chrono::milliseconds longest, const std::stop_token& stop) const;

 private:
  bool DrainUevents() const;

  const UniqueFd uevents_;
  const UniqueFd bell_;
};

}  // namespace dra_cpu::daemon
