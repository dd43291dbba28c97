#include <algorithm>
#include <random>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "driver/enforce/threads/placement.h"
#include "tests/support/checks.h"

namespace dra_cpu::testing {
namespace {

using threads::Role;

// A container on 8 CPUs, whose affinities behave as in Linux 6.2. Threads are numbered from 0.
class Program {
 public:
  plan::Split split{Cpus("4-5"), Cpus("0-1")};
  bool by_name = false;
  CpuSet taken;

  void Start(const char* affinity = "0-7", bool named = false) {
    affinities_.push_back(Cpus(affinity));
    threads_.push_back({.id = static_cast<int>(threads_.size()), .named = named});
  }

  void Fork(size_t parent, bool named = false) {
    Start("", named);
    affinities_.back() = affinities_.at(parent);
    threads_.back().group = threads_.at(parent).group;
  }

  void Pin(size_t thread, const char* affinity) { affinities_.at(thread) = Cpus(affinity); }
  void End(size_t thread) { Pin(thread, ""); }

  // Returns where each thread runs then. The threads are read while they still have `seen`.
  std::string Sweep(const CpuSet& seen = {}) {
    const CpuSet now = split.exclusive | split.shared;
    const threads::Cpuset cpuset{now, before_.empty() ? now : before_, Cpus("0-7")};
    before_ = now;
    Read(seen.empty() ? now : seen);
    const threads::Placement placement = Place(threads_, cpuset, split, by_name, taken);
    for (const threads::Change& change : placement.changes) Apply(change);
    Read(now);
    CHECK(Place(threads_, {now, now, cpuset.widest}, split, by_name, taken).changes.empty());
    return Describe();
  }

  // In a process that knows nothing of the sweeps.
  std::string Release() {
    const CpuSet all = Cpus("0-7");
    Read(all);
    for (const threads::Thread& thread : threads_) {
      if (!thread.cpus.empty()) Apply(TakeBack(thread, {all, all, all}));
    }
    Read(all);
    return Describe();
  }

 private:
  void Read(const CpuSet& cpuset) {
    for (threads::Thread& thread : threads_) {
      const CpuSet& affinity = affinities_.at(thread.id);
      thread.cpus = affinity.empty() || affinity.Intersects(cpuset) ? affinity & cpuset : cpuset;
    }
  }

  void Apply(const threads::Change& change) {
    threads_.at(change.thread->id).group = change.group;
    if (change.cpus) affinities_.at(change.thread->id) = *change.cpus;
  }

  std::string Describe() const {
    std::vector<std::string> parts;
    for (const threads::Thread& thread : threads_) {
      if (thread.cpus.empty()) continue;
      parts.push_back(absl::StrCat(thread.cpus.ToString(),
                                   thread.group.role == Role::kHelper ? " capped" : ""));
    }
    return absl::StrJoin(parts, "; ");
  }

  std::vector<threads::Thread> threads_;
  std::vector<CpuSet> affinities_;
  CpuSet before_;
};

TEST_CASE("Helpers leave the CPUs that have a worker, and keep what they chose besides") {
  Program program;
  for (const char* affinity : {"0-7", "4", "0-1", "1,4"}) program.Start(affinity);
  CHECK(program.Sweep() == "0-1,5 capped; 4; 0-1 capped; 1 capped");
  program.Fork(3);

  SECTION("until the worker ends") {
    program.End(1);
    CHECK(program.Sweep() == "0-1,4-5 capped; 0-1 capped; 1,4 capped; 1,4 capped");
  }
  SECTION("until release") { CHECK(program.Release() == "0-7; 4; 0-1; 1,4; 1,4"); }
}

TEST_CASE("Threads keep off the worker of another container with the same claim") {
  Program program;
  program.taken = Cpus("4");
  program.by_name = GENERATE(false, true);
  program.Start("0-7", true);
  program.Start("0-7", true);
  CHECK(program.Sweep() == (program.by_name ? "5; 0-1 capped" : "0-1,5 capped; 0-1,5 capped"));
}

TEST_CASE("A program that pins nothing keeps every CPU") {
  Program program;
  program.Start();
  CHECK(program.Sweep() == "0-1,4-5 capped");
}

TEST_CASE("What a helper chooses after it was narrowed stands") {
  Program program;
  program.Start();
  program.Start("4");
  program.Sweep();
  program.Fork(0);
  program.Fork(0);
  program.Pin(2, "5");
  program.Pin(3, "1");

  SECTION("in the next sweeps") {
    CHECK(program.Sweep() == "0-1 capped; 4; 5; 1 capped");
    program.End(1);
    CHECK(program.Sweep() == "0-1,4 capped; 5; 1 capped");
  }
  SECTION("at release") { CHECK(program.Release() == "0-7; 4; 5; 1"); }
}

TEST_CASE("A helper with CPUs of its own choice") {
  Program program;
  program.Start("1,4");
  program.Start("4");
  CHECK(program.Sweep() == "1 capped; 4");

  SECTION("stays off the worker when the others leave the pool") {
    program.split.shared = Cpus("0");
    CHECK(program.Sweep() == "0,5 capped; 4");
    CHECK(program.Release() == "1,4; 4");
  }
  SECTION("can ask for all again") {
    program.split.shared = Cpus("1");
    program.Sweep();
    program.Pin(0, "0-7");
    CHECK(program.Sweep() == "1,5 capped; 4");
    CHECK(program.Release() == "0-7; 4");
  }
}

TEST_CASE("No thread is pinned to an exclusive CPU that its cgroup lacks") {
  const std::vector<threads::Thread> threads = {{.id = 1, .named = true, .cpus = Cpus("0,5")}};
  const threads::Cpuset cpuset{Cpus("0,5"), Cpus("0,5"), Cpus("0-7")};
  CHECK(Place(threads, cpuset, {Cpus("4-5"), Cpus("0")}, true).busy == Cpus("5"));
}

TEST_CASE("A narrowed helper follows its cpuset") {
  Program program;
  program.Start();
  program.Start("4");
  program.Sweep();

  SECTION("when its claim moves, and the old CPUs join the pool") {
    program.split = {Cpus("6-7"), Cpus("0-1,4-5")};
    program.Pin(1, "6");
    CHECK(program.Sweep() == "0-1,4-5,7 capped; 6");
  }
  SECTION("when the old CPUs join the pool only later") {
    program.split.exclusive = Cpus("6-7");
    program.End(1);
    CHECK(program.Sweep() == "0-1,6-7 capped");
    program.split.shared = Cpus("0-1,4");
    CHECK(program.Sweep() == "0-1,4,6-7 capped");
  }
  SECTION("when the pool grows in the middle of a sweep") {
    program.Start();
    program.split.shared = Cpus("0-2");
    CHECK(program.Sweep(Cpus("0-1,4-5")) == "0-2,5 capped; 4; 0-2,5 capped");
  }
  CHECK_THAT(program.Release(), Catch::StartsWith("0-7"));
}

TEST_CASE("Named threads get a CPU each while there are any, and their children are helpers") {
  Program program;
  program.by_name = true;
  program.Start("0-7", true);
  program.Start("5", true);
  program.Start("0-7", true);
  CHECK(program.Sweep() == "4; 5; 0-1 capped");
  program.Fork(0, true);
  program.Fork(1);
  CHECK(program.Sweep() == "4; 5; 0-1 capped; 0-1 capped; 0-1 capped");
  program.End(0);
  CHECK(program.Sweep() == "5; 4; 0-1 capped; 0-1 capped");
  CHECK(program.Release() == "5; 0-7; 0-7; 5");
}

TEST_CASE("Where every CPU has a worker, the other threads run on all") {
  Program program;
  program.by_name = true;
  program.split.shared = {};
  for (const bool named : {true, true, false}) program.Start("0-7", named);
  CHECK(program.Sweep() == "4; 5; 4-5 capped");
}

TEST_CASE("After any workers, moves and pools, release gives each thread what it had") {
  std::mt19937 random(GENERATE(range(0, 200)));
  Program program;
  program.by_name = random() % 2 == 0;
  program.split.shared = Cpus("0-3");
  // Each is in the way of the first worker, while the kernel still shows all of it.
  std::vector<std::string> affinities = {"0-7", "0,4", "0,3-5"};
  if (program.by_name) affinities.insert(affinities.end(), {"1,4", "2-4", "4-5"});
  for (const std::string& affinity : affinities) program.Start(affinity.c_str(), random() % 3 == 0);
  program.Start("4", true);
  program.Sweep();
  for (int step = 0; step < 10; ++step) {
    const int first = 2 + static_cast<int>(random() % 5);
    const CpuSet claim = CpuSet::Range(first, first + 1);
    program.split = {claim, CpuSet::Range(0, static_cast<int>(random() % 8)) - claim};
    program.Pin(affinities.size(), random() % 2 == 0 ? std::to_string(first).c_str() : "");
    program.Sweep();
  }
  program.End(affinities.size());
  CHECK(program.Release() == absl::StrJoin(affinities, "; "));
}

}  // namespace
}  // namespace dra_cpu::testing
