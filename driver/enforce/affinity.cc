#include "driver/enforce/affinity.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cerrno>
#include <vector>

#include "driver/base/status.h"

namespace dra_cpu::enforce {
namespace {

constexpr int kMostCpus = 8192;  // Linux's own limit.

}  // namespace

// Unlike the C library's call, the kernel's says how much of the mask it has filled.
CpuSet AffinityOf(int thread) {
  std::array<uint64_t, kMostCpus / 64> mask;
  const int64_t bytes = syscall(SYS_sched_getaffinity, thread, sizeof mask, mask.data());
  CpuSet cpus;
  for (int word = 0; word < bytes / 8; ++word) {
    for (uint64_t bits = mask[word]; bits != 0; bits &= bits - 1) {
      cpus.Add(word * 64 + std::countr_zero(bits));
    }
  }
  return cpus;
}

absl::Status SetAffinity(int thread, const CpuSet& cpus) {
  std::vector<cpu_set_t> mask(cpus.back() / CPU_SETSIZE + 1);
  const size_t bytes = mask.size() * sizeof(cpu_set_t);
  for (const int cpu : cpus) CPU_SET_S(cpu, bytes, mask.data());
  if (sched_setaffinity(thread, bytes, mask.data()) == 0) return absl::OkStatus();
  return absl::ErrnoToStatus(errno, "cannot set a thread's affinity");
}

CpuSet InheritedAffinity() {
  const CpuSet own = AffinityOf(getpid());
  SetAffinity(0, CpuSet::Range(0, kMostCpus - 1)).IgnoreError();  // Then nothing is found.
  const CpuSet widest = AffinityOf(0);
  // A cpuset that changed meanwhile proves nothing.
  return own != widest && widest.Contains(own) && own == AffinityOf(getpid()) ? own : CpuSet();
}

}  // namespace dra_cpu::enforce
