// dra-cpu-exec: starts a command on a container's shared or exclusive CPUs, or with local memory.
#include <getopt.h>
#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <string_view>

#include "driver/exec/id_mask.h"

namespace dra_cpu::exec {
namespace {

constexpr char kUsage[] =
    "Usage: dra-cpu-exec [--cpus shared|exclusive] [--memory local] -- COMMAND [ARGUMENT...]\n"
    "\n"
    "  --cpus exclusive  Start on the container's claimed CPUs\n"
    "  --cpus shared     Start on its shared CPUs; threads can still pin themselves to the others\n"
    "  --memory local    Take memory only from the nodes in DRA_NUMA_MEMORY_NODES\n"
    "\n"
    "Example: dra-cpu-exec --cpus shared --memory local -- /app --workers 4\n";

// The last two are what a shell uses.
enum ExitStatus { kFailure = 1, kMisuse = 2, kCannotRun = 126, kNotFound = 127 };

struct CpuKind {
  const char* name;
  const char* live_file;  // Follows moves and the pool; the variable holds the CPUs at start.
  const char* variable;
  const char* fix;
};

constexpr CpuKind kExclusive = {"exclusive", "/run/dra-cpu/cpuset", "DRA_CPUSET",
                                "name a CPU claim in its resources.claims"};
constexpr CpuKind kShared = {
    "shared", "/run/dra-cpu/shared-cpuset", "DRA_SHARED_CPUSET",
    "request more CPU than it claims, or set `shared: always` in the claim"};

struct Options {
  const CpuKind* cpus = nullptr;
  bool local_memory = false;
  char** command = nullptr;
};

[[noreturn, gnu::format(printf, 2, 3)]] void Fail(ExitStatus status, const char* format, ...) {
  std::fputs("dra-cpu-exec: ", stderr);
  va_list arguments;
  va_start(arguments, format);
  std::vfprintf(stderr, format, arguments);
  va_end(arguments);
  std::fprintf(stderr, "\n%s", status == kMisuse ? kUsage : "");
  std::exit(status);
}

const CpuKind* ParseCpuKind(std::string_view name) {
  if (name == kExclusive.name) return &kExclusive;
  if (name == kShared.name) return &kShared;
  return nullptr;
}

Options ParseOptions(int argc, char** argv) {
  constexpr option kFlags[] = {{"cpus", required_argument, nullptr, 'c'},
                               {"memory", required_argument, nullptr, 'm'},
                               {"help", no_argument, nullptr, 'h'},
                               {}};
  Options options;
  // "+" stops at the command, so that its flags stay its own; ":" leaves errors to us.
  for (int flag = 0, at = optind; (flag = getopt_long(argc, argv, "+:h", kFlags, nullptr)) != -1;
       at = optind) {
    switch (flag) {
      case 'c':
        options.cpus = ParseCpuKind(optarg);
        if (!options.cpus) Fail(kMisuse, "--cpus takes shared or exclusive, not \"%s\"", optarg);
        break;
      case 'm':
        options.local_memory = std::string_view(optarg) == "local";
        if (!options.local_memory) Fail(kMisuse, "--memory takes local, not \"%s\"", optarg);
        break;
      case 'h':
        std::fputs(kUsage, stdout);
        std::exit(0);
      case ':':
        Fail(kMisuse, "%s needs a value", argv[at]);
      default:
        Fail(kMisuse, "unknown option %s", argv[at]);
    }
  }
  if (optind >= argc) Fail(kMisuse, "no command was given");
  options.command = argv + optind;
  return options;
}

// A file's first line, valid until the next call; null if it cannot be opened.
const char* FirstLine(const char* path) {
  static char* line = nullptr;
  static size_t capacity = 0;
  std::FILE* file = std::fopen(path, "re");
  if (file == nullptr) return nullptr;
  const bool has_text = getline(&line, &capacity, file) > 0;
  std::fclose(file);
  if (!has_text) return "";
  line[std::strcspn(line, "\n")] = '\0';
  return line;
}

IdMask ParseOrFail(const char* source, const char* text) {
  const std::optional<IdMask> mask = IdMask::Parse(text);
  if (!mask) {
    Fail(kFailure, "%s holds \"%.60s\", which is not a list such as 0-3,8; leave it to the driver",
         source, text);
  }
  return *mask;
}

void RunOn(const CpuKind& kind) {
  const char* live = FirstLine(kind.live_file);
  const char* cpus = live != nullptr ? live : std::getenv(kind.variable);
  if (cpus == nullptr || *cpus == '\0') {
    Fail(kFailure, "this container has no %s CPUs; %s", kind.name, kind.fix);
  }
  const IdMask mask = ParseOrFail(live != nullptr ? kind.live_file : kind.variable, cpus);
  if (syscall(SYS_sched_setaffinity, 0, sizeof mask.words, mask.words.data()) != 0) {
    Fail(kFailure,
         "cannot run on CPUs %s: %s; run `dra-cpu doctor` on the node to check the container's "
         "cpuset",
         cpus, std::strerror(errno));
  }
}

void BindMemory() {
  constexpr char kVariable[] = "DRA_NUMA_MEMORY_NODES";
  const char* nodes = std::getenv(kVariable);
  if (nodes == nullptr || *nodes == '\0') {
    Fail(kFailure, "this container has no %s; %s", kVariable, kExclusive.fix);
  }
  const IdMask mask = ParseOrFail(kVariable, nodes);
  if (syscall(SYS_set_mempolicy, MPOL_BIND, mask.words.data(), IdMask::kBits) == 0) return;
  const bool forbidden = errno == EPERM || errno == EACCES || errno == ENOSYS;
  Fail(kFailure, "cannot bind memory to NUMA nodes %s: %s; %s", nodes, std::strerror(errno),
       forbidden ? "if seccomp forbids set_mempolicy, add the SYS_NICE capability, or set "
                   "`memory: local` in the claim instead"
                 : "check that the container's cpuset.mems allows them");
}

}  // namespace
}  // namespace dra_cpu::exec

int main(int argc, char** argv) {
  using namespace dra_cpu::exec;
  const Options options = ParseOptions(argc, argv);
  if (options.cpus != nullptr) RunOn(*options.cpus);
  if (options.local_memory) BindMemory();
  execvp(options.command[0], options.command);
  Fail(errno == ENOENT ? kNotFound : kCannotRun, "cannot run %s: %s", options.command[0],
       std::strerror(errno));
}
