#include "driver/enforce/affinity.h"

#include <sched.h>
#include <unistd.h>

#include <array>
#include <cstring>

namespace dra_cpu::enforce {
namespace {

constexpr int kMostCpus = 8192;  // Linux's own limit.
using AffinityMask = std::array<cpu_set_t, kMostCpus / CPU_SETSIZE>;

CpuSet AffinityOf(pid_t thread) {
  AffinityMask mask{};
  sched_getaffinity(thread, sizeof mask, mask.data());
  CpuSet cpus;
  for (int cpu = 0; cpu < kMostCpus; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.Add(cpu);
  }
  return cpus;
}

CpuSet WidestAffinity() {
  AffinityMask all{};
  std::memset(all.data(), 0xFF, sizeof all);
  sched_setaffinity(0, sizeof all, all.data());
  return AffinityOf(0);
}

}  // namespace

CpuSet InheritedAffinity() {
  const CpuSet own = AffinityOf(getpid());
  const CpuSet widest = WidestAffinity();
  // A cpuset that changed meanwhile proves nothing.
  return own != widest && widest.Contains(own) && own == AffinityOf(getpid()) ? own : CpuSet();
}

}  // namespace dra_cpu::enforce
