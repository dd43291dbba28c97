#include <fcntl.h>
#include <linux/filter.h>
#include <linux/mempolicy.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <vector>

#include "driver/exec/id_mask.h"
#include "tests/support/checks.h"
#include "tests/support/skip.h"
#include "tests/support/temp_dir.h"

namespace dra_cpu::testing {
namespace {

using Catch::Contains;
using Words = std::vector<std::string>;

constexpr int kSetUpFailed = 99;

struct Outcome {
  int status = 0;
  std::string output;
};

std::vector<char*> Pointers(Words& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

// Runs `command`, after `set_up` in the new process.
template <typename SetUp>
Outcome Spawn(Words command, Words variables, const SetUp& set_up) {
  const TempDir dir;
  const std::string log = dir / "output";
  const std::vector<char*> argv = Pointers(command);
  const std::vector<char*> environment = Pointers(variables);
  const pid_t child = fork();
  if (child == 0) {
    const int fd = open(log.c_str(), O_WRONLY | O_CREAT, 0600);
    if (dup2(fd, STDOUT_FILENO) > 0 && dup2(fd, STDERR_FILENO) > 0 && set_up()) {
      execve(argv[0], argv.data(), environment.data());
    }
    _exit(kSetUpFailed);
  }
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  REQUIRE(WIFEXITED(status));
  return {WEXITSTATUS(status), ReadText(log)};
}

Outcome Launch(Words arguments, const Words& variables = {}) {
  arguments.insert(arguments.begin(), LAUNCHER);
  return Spawn(arguments, variables, [] { return true; });
}

std::string UsableCpu() { return std::to_string(sched_getcpu()); }

bool ForbidMemoryPolicy() {
  std::array<sock_filter, 4> filter = {{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_set_mempolicy, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog program = {filter.size(), filter.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

TEST_CASE("The launcher reads lists of any CPU that Linux can have") {
  const auto mask = exec::IdMask::Parse("1,63-65,8191");
  REQUIRE(mask);
  CHECK(mask->words[0] == (1UL << 63 | 2));
  CHECK(mask->words[1] == 3);
  CHECK(mask->words[127] == 1UL << 63);
  for (const char* bad : {"", "-1", "1-", "2-1", "1,", "1x", "0-4000000000"}) {
    CHECK_FALSE(exec::IdMask::Parse(bad));
  }
}

TEST_CASE("The command starts on the CPUs asked for, with its own arguments") {
  const std::string cpu = UsableCpu();
  CHECK(
      Launch({"--cpus", "exclusive", "--", PROBE, "--cpus", "a b"}, {"DRA_CPUSET=" + cpu}).output ==
      "cpus " + cpu + "; --cpus; a b");
  CHECK(Launch({"--cpus=shared", PROBE, "-h"}, {"DRA_SHARED_CPUSET=" + cpu}).output ==
        "cpus " + cpu + "; -h");
}

TEST_CASE("In an image with no shell and no libc, the live files win over the variables") {
  const TempDir image;
  std::filesystem::copy(LAUNCHER, image / "launcher");
  std::filesystem::copy(PROBE, image / "app");
  const auto [kind, file] = GENERATE(table<std::string, std::string>(
      {{"exclusive", "run/dra-cpu/cpuset"}, {"shared", "run/dra-cpu/shared-cpuset"}}));
  const std::string cpu = UsableCpu();
  WriteText(image / file, cpu + "\n");
  const char* root = image.path().c_str();
  const Outcome outcome = Spawn(
      {"/launcher", "--cpus", kind, "--", "app"},
      {"PATH=/", "DRA_CPUSET=9999", "DRA_SHARED_CPUSET=9999"},
      [&] { return chroot(root) == 0 || (unshare(CLONE_NEWUSER) == 0 && chroot(root) == 0); });
  if (outcome.status == kSetUpFailed && geteuid() != 0) {
    SKIP("chroot needs root or user namespaces");
  }
  CHECK(outcome.output == "cpus " + cpu);
}

TEST_CASE("--memory local binds memory") {
  if (syscall(SYS_set_mempolicy, MPOL_DEFAULT, nullptr, 0) != 0) {
    SKIP("this kernel or its seccomp profile has no set_mempolicy");
  }
  const Words arguments = {"--memory", "local", "--", PROBE};
  CHECK_THAT(Launch(arguments, {"DRA_NUMA_MEMORY_NODES=0"}).output, Catch::EndsWith("; bound 1"));
  CHECK_THAT(Launch(arguments, {"DRA_NUMA_MEMORY_NODES=999"}).output, Contains("cpuset.mems"));
}

TEST_CASE("--memory local fails loudly where seccomp forbids it") {
  const Outcome outcome = Spawn({LAUNCHER, "--memory", "local", "--", PROBE},
                                {"DRA_NUMA_MEMORY_NODES=0"}, ForbidMemoryPolicy);
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.output, Contains("seccomp") && Contains("SYS_NICE"));
}

TEST_CASE("What the launcher cannot do, it says, and runs nothing") {
  const auto [arguments, variable, status, text] =
      GENERATE(table<Words, std::string, int, std::string>({
          {{"--cpus", "shared", PROBE}, "DRA_CPUSET=0", 1, "shared: always"},
          {{"--cpus", "exclusive", PROBE}, "DRA_CPUSET=", 1, "resources.claims"},
          {{"--cpus", "exclusive", PROBE}, "DRA_CPUSET=one", 1, "DRA_CPUSET holds \"one\""},
          {{"--cpus", "exclusive", PROBE}, "DRA_CPUSET=9999", 1, "cannot run on CPUs 9999"},
          {{"--memory", "local", PROBE}, "A=1", 1, "DRA_NUMA_MEMORY_NODES"},
          {{"--cpus", "all", PROBE}, "A=1", 2, "shared or exclusive"},
          {{"--memory", "far", PROBE}, "A=1", 2, "takes local"},
          {{"--cpus"}, "A=1", 2, "--cpus needs a value"},
          {{"--fast", PROBE}, "A=1", 2, "unknown option --fast"},
          {{"--"}, "A=1", 2, "no command"},
          {{"/no/such/program"}, "A=1", 127, "/no/such/program"},
          {{"/"}, "A=1", 126, "cannot run /"},
      }));
  const Outcome outcome = Launch(arguments, {variable});
  CHECK(outcome.status == status);
  CHECK_THAT(outcome.output, Catch::StartsWith("dra-cpu-exec: ") && Contains(text));
}

}  // namespace
}  // namespace dra_cpu::testing
