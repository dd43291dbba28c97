#pragma once

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <functional>

namespace dra_cpu::testing {

// Sanitizers map memory as they please, and slow everything down.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool kCanCap = false;
#elif defined(__has_feature)
inline constexpr bool kCanCap =
    !(__has_feature(address_sanitizer) || __has_feature(thread_sanitizer));
#else
inline constexpr bool kCanCap = true;
#endif

// Whether `check` holds in a child process that may use 64 MiB more memory and 2 s of CPU time.
inline bool HoldsUnderCaps(const std::function<bool()>& check) {
  if (!kCanCap) return check();
  rlim_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const rlim_t bytes = pages * getpagesize() + (rlim_t{64} << 20);
  const rlimit memory = {bytes, bytes};
  const rlimit time = {2, 2};
  const pid_t child = fork();
  if (child == 0) {
    try {
      _exit(setrlimit(RLIMIT_AS, &memory) == 0 && setrlimit(RLIMIT_CPU, &time) == 0 && check() ? 0
                                                                                               : 1);
    } catch (const std::bad_alloc&) {
      _exit(1);
    }
  }
  int status = 0;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace dra_cpu::testing
