// A program with named threads. A "worker" pins itself to the first CPU of DRA_CPUSET, a "helper"
// spins wherever it is, and an "idle" one sleeps. SIGUSR1 ends the workers and helpers, and SIGUSR2
// starts new ones.
// usage: thread_load WORKERS HELPERS IDLE [poll]     With "poll", the workers spin too.
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <stop_token>
#include <thread>
#include <vector>

namespace {

void Run(const std::stop_token& stop, const char* name, bool pins, bool spins) {
  pthread_setname_np(pthread_self(), name);
  if (const char* cpus = std::getenv("DRA_CPUSET"); pins && cpus != nullptr) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(std::atoi(cpus), &one);
    sched_setaffinity(0, sizeof one, &one);
  }
  while (!stop.stop_requested()) {
    if (!spins) usleep(100'000);
  }
}

void Sleep() {
  pthread_setname_np(pthread_self(), "idle");
  for (;;) pause();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 4) return 2;
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGUSR1, SIGUSR2, SIGTERM}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  for (int i = std::atoi(argv[3]); i > 0; --i) std::thread(Sleep).detach();
  std::vector<std::jthread> threads;
  for (int signal = SIGUSR2; signal != SIGTERM; sigwait(&signals, &signal)) {
    threads.clear();
    if (signal == SIGUSR1) continue;
    for (int i = std::atoi(argv[1]); i > 0; --i)
      threads.emplace_back(Run, "worker", true, argc > 4);
    for (int i = std::atoi(argv[2]); i > 0; --i) threads.emplace_back(Run, "helper", false, true);
  }
  std::_Exit(0);
}
