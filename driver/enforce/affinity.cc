#include "driver/enforce/affinity.h"

#include <sched.h>

#include <array>
#include <cstring>
#include <future>

namespace dra_cpu::enforce {
namespace {

constexpr int kMostCpus = 8192;  // Linux's own limit.
using AffinityMask = std::array<cpu_set_t, kMostCpus / CPU_SETSIZE>;

CpuSet CurrentAffinity() {
  AffinityMask mask{};
  sched_getaffinity(0, sizeof mask, mask.data());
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
  return CurrentAffinity();
}

}  // namespace

CpuSet InheritedAffinity() {
  const CpuSet own = CurrentAffinity();
  const CpuSet widest = std::async(std::launch::async, WidestAffinity).get();
  // A cpuset that changed meanwhile proves nothing.
  return own != widest && widest.Contains(own) && own == CurrentAffinity() ? own : CpuSet();
}

}  // namespace dra_cpu::enforce
