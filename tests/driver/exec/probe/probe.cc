// Prints what a command started by the launcher finds: its CPUs, memory policy and arguments.
#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdio>

int main(int argc, char** argv) {
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof(cpus), &cpus) != 0) return 1;
  std::printf("cpus");
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &cpus)) std::printf(" %d", cpu);
  }
  int policy = MPOL_DEFAULT;
  std::array<unsigned long, 32> nodes{};
  syscall(SYS_get_mempolicy, &policy, nodes.data(), 1024UL, nullptr, 0UL);
  if (policy == MPOL_BIND) std::printf("; bound %lx", nodes[0]);
  for (int i = 1; i < argc; ++i) std::printf("; %s", argv[i]);
  return 0;
}
