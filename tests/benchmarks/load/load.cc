// A noisy neighbour, and a service that times itself beside one. Through the file COUNTERS,
// another container starts the neighbour, reads how much it has done, and stops it. It is idle
// until then, or it would keep a BestEffort container from starting.
#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstdint>
#include <ctime>
#include <iostream>
#include <numeric>
#include <random>
#include <string>
#include <system_error>
#include <thread>
#include <vector>

namespace {

constexpr char kUsage[] = R"(usage: bench_load neighbour COUNTERS compute|cache THREADS
       bench_load service COUNTERS compute|cache SECONDS
       bench_load start|progress|stop COUNTERS
)";

constexpr int64_t kMicrosecond = 1000;
constexpr int64_t kSecond = 1'000'000'000;
constexpr size_t kLineBytes = 64;

enum class Load { kCompute, kCache };

// What the neighbour has done on one CPU.
struct alignas(kLineBytes) Done {
  std::atomic<int64_t> steps;
  std::atomic<int64_t> nanos;
};

struct Counters {
  std::atomic<bool> is_started;
  std::array<Done, CPU_SETSIZE> by_cpu;
};

struct alignas(kLineBytes) Line {
  volatile size_t value;
};

Counters& MapCounters(const std::string& path) {
  const int file = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  void* memory = MAP_FAILED;
  if (file >= 0 && ftruncate(file, sizeof(Counters)) == 0) {
    memory = mmap(nullptr, sizeof(Counters), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  }
  if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), path);
  return *static_cast<Counters*>(memory);
}

int64_t Nanos(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * kSecond + now.tv_nsec;
}

// Writes to one cache line over and over, or to each of 16 MiB in turn. A step takes some tens of
// microseconds, so little of its time is counted for the wrong CPU when the thread moves.
[[noreturn]] void MakeNoise(Counters& counters, Load load) {
  constexpr size_t kWritesPerStep = 16384;
  std::vector<Line> lines(load == Load::kCache ? (size_t{16} << 20) / kLineBytes : 1);
  const size_t mask = lines.size() - 1;
  int64_t used = Nanos(CLOCK_THREAD_CPUTIME_ID);
  for (size_t next = 0;;) {
    while (!counters.is_started) usleep(50'000);
    for (size_t i = 0; i < kWritesPerStep; ++i, ++next) lines[next & mask].value = next;
    const int64_t now = Nanos(CLOCK_THREAD_CPUTIME_ID);
    Done& done = counters.by_cpu.at(sched_getcpu());
    ++done.steps;
    done.nanos += now - used;
    used = now;
  }
}

[[noreturn]] void RunNeighbour(Counters& counters, Load load, int threads) {
  std::signal(SIGTERM, [](int) { _exit(0); });  // A container's first process would ignore it.
  counters.is_started = false;
  for (int i = 1; i < threads; ++i) std::thread(MakeNoise, std::ref(counters), load).detach();
  MakeNoise(counters, load);
}

// Lines that each name the next, in one random cycle, which no prefetcher can follow. They fill
// half of the core's own cache: that is what a borrower evicts, and a mere neighbour cannot.
std::vector<Line> MakeChain(std::mt19937& random) {
  const size_t cache_bytes = std::max(sysconf(_SC_LEVEL2_CACHE_SIZE), 512L << 10);
  std::vector<size_t> order(cache_bytes / 2 / kLineBytes);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random);
  std::vector<Line> chain(order.size());
  for (size_t i = 0; i < order.size(); ++i) chain[order[i]].value = order[(i + 1) % order.size()];
  return chain;
}

// Computes for 300 us, or follows the chain for about as long if the cache holds it.
void Serve(Load load, const std::vector<Line>& chain) {
  if (load == Load::kCache) {
    for (size_t step = 0, at = 0; step < 65536; ++step) at = chain[at].value;
    return;
  }
  const int64_t until = Nanos(CLOCK_THREAD_CPUTIME_ID) + 300 * kMicrosecond;
  while (Nanos(CLOCK_THREAD_CPUTIME_ID) < until) {
  }
}

// Requests are due at random times about 1 ms apart, and are timed from then, so a stall counts for
// every request that it delays. Prints their percentiles in microseconds, and the share of the time
// that the service left idle which the neighbour used. It must have only one CPU.
void RunService(Counters& counters, Load load, int seconds) {
  prctl(PR_SET_TIMERSLACK, 1);
  std::mt19937 random(1);
  std::uniform_int_distribution<int64_t> gap(400 * kMicrosecond, 1600 * kMicrosecond);
  const std::vector<Line> chain = MakeChain(random);
  std::vector<int64_t> micros(static_cast<size_t>(seconds) * 1000);
  counters.is_started = true;
  usleep(500'000);  // For the neighbour's threads to spread over its CPUs.

  const std::atomic<int64_t>& borrowed = counters.by_cpu.at(sched_getcpu()).nanos;
  const auto idle = [] { return Nanos(CLOCK_MONOTONIC) - Nanos(CLOCK_THREAD_CPUTIME_ID); };
  const int64_t borrowed_before = borrowed;
  const int64_t idle_before = idle();
  int64_t due = Nanos(CLOCK_MONOTONIC);
  for (int64_t& took : micros) {
    due += gap(random);
    const timespec until = {due / kSecond, due % kSecond};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, nullptr);
    Serve(load, chain);
    took = (Nanos(CLOCK_MONOTONIC) - due) / kMicrosecond;
  }
  const double share =
      static_cast<double>(borrowed - borrowed_before) / static_cast<double>(idle() - idle_before);
  counters.is_started = false;

  std::ranges::sort(micros);
  std::cout << R"({"p50": )" << micros.at(micros.size() / 2) << R"(, "p99": )"
            << micros.at(micros.size() * 99 / 100) << R"(, "borrowed": )" << share << "}\n";
}

void PrintProgress(const Counters& counters) {
  int64_t steps = 0;
  for (const Done& done : counters.by_cpu) steps += done.steps;
  std::cout << steps << "\n";
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() == 2 && words[0] == "progress") {
    PrintProgress(MapCounters(words[1]));
    return 0;
  }
  if (words.size() == 2 && (words[0] == "start" || words[0] == "stop")) {
    MapCounters(words[1]).is_started = words[0] == "start";
    return 0;
  }
  if (words.size() != 4 || (words[0] != "neighbour" && words[0] != "service") ||
      (words[2] != "compute" && words[2] != "cache")) {
    std::cerr << kUsage;
    return 2;
  }
  const Load load = words[2] == "cache" ? Load::kCache : Load::kCompute;
  if (words[0] == "neighbour") RunNeighbour(MapCounters(words[1]), load, std::stoi(words[3]));
  RunService(MapCounters(words[1]), load, std::stoi(words[3]));
  return 0;
} catch (const std::exception& error) {
  std::cerr << "bench_load: " << error.what() << "\n";
  return 1;
}
