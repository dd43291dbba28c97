// What depends on the version of the kernel or the runtime. An unreadable version counts as old.
#pragma once

#include <string_view>

namespace dra_cpu::runtime {

// Whether threads keep their own affinity when their cgroup's cpuset is written: from Linux 6.2.
bool KeepsThreadAffinity(std::string_view kernel_release);

// Whether an UpdateContainers call cannot deadlock the runtime: from NRI 0.12.1.
bool TakesUnsolicitedUpdates(std::string_view nri_version);

// Whether registering a plugin while a container sits out its grace period stalls every other
// container's start and stop until it has ended: in containerd from 1.7.26 and 2.0.3.
bool RegistrationCanStall(std::string_view runtime_name, std::string_view runtime_version);

}  // namespace dra_cpu::runtime
