// What claimed CPUs have done. docs/usage.md describes each figure.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace dra_cpu::usage {

// Counters, in seconds since the daemon first saw the claim. What the kernel does not tell is
// unset.
struct ClaimUsage {
  double elapsed = 0;
  std::optional<double> used;     // CPU time of its holders.
  std::optional<double> foreign;  // That of other tasks, interrupts and the hypervisor.
  std::optional<double> idle;
  std::optional<double> wait;  // A thread of its holders was ready, and not running.
  std::optional<int64_t> remote_memory_bytes;  // No counter: what is on other NUMA nodes now.
};

// By claim UID.
using Usages = std::map<std::string, ClaimUsage>;

}  // namespace dra_cpu::usage
