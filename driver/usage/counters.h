// The kernel's counters, in seconds. Each reader gives nothing where the kernel does not tell.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string_view>

#include "driver/enforce/cgroups.h"
#include "topology/cpu_set.h"

namespace dra_cpu::usage {

struct CpuTimes {
  double idle = 0;
  double interrupts = 0;
  double steal = 0;
};

// By CPU.
std::map<int, CpuTimes> ReadCpuTimes(const std::filesystem::path& proc_stat);

// A container's CPU time on `cpus`. cgroup v2 does not count by CPU, so there it is known only for
// one that is `confined` to them.
std::optional<double> ReadUsed(const enforce::Cgroups& cgroups, std::string_view container,
                               const CpuSet& cpus, bool confined);

std::optional<double> ReadWait(const enforce::Cgroups& cgroups, std::string_view container);

// The bytes of its memory, files included, that are not on `local_nodes`.
std::optional<int64_t> ReadRemoteMemory(const enforce::Cgroups& cgroups, std::string_view container,
                                        const CpuSet& local_nodes);

}  // namespace dra_cpu::usage
