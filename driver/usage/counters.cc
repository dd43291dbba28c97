#include "driver/usage/counters.h"

#include <unistd.h>

#include <charconv>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "driver/base/disk.h"

namespace dra_cpu::usage {
namespace {

using Words = std::vector<std::string_view>;

Words Split(std::string_view text, const char* at) {
  Words words;
  for (const auto word : absl::StrSplit(absl::string_view(text.data(), text.size()),
                                        absl::ByAnyChar(at), absl::SkipEmpty())) {
    words.emplace_back(word.data(), word.size());
  }
  return words;
}

int64_t NumberIn(std::string_view text) {
  int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

// The number that follows the first `key` in a file.
std::optional<double> SecondsAfter(const absl::StatusOr<std::string>& text, std::string_view key,
                                   double per_second) {
  const size_t at = text.ok() ? text->find(key) : std::string::npos;
  if (at == std::string::npos) return std::nullopt;
  return static_cast<double>(NumberIn(std::string_view(*text).substr(at + key.size()))) /
         per_second;
}

}  // namespace

std::map<int, CpuTimes> ReadCpuTimes(const std::filesystem::path& proc_stat) {
  enum Field { kIdle = 4, kIoWait, kIrq, kSoftIrq, kSteal };
  const std::string text = ReadFile(proc_stat, size_t{16} << 20).value_or("");
  const auto ticks_per_second = static_cast<double>(sysconf(_SC_CLK_TCK));
  std::map<int, CpuTimes> times;
  for (const std::string_view line : Split(text, "\n")) {
    if (!line.starts_with("cpu") || line.starts_with("cpu ")) continue;
    const Words words = Split(line, " ");
    if (words.size() <= kSteal) continue;
    const auto seconds = [&](Field field) {
      return static_cast<double>(NumberIn(words[field])) / ticks_per_second;
    };
    times[static_cast<int>(NumberIn(line.substr(3)))] = {
        seconds(kIdle) + seconds(kIoWait), seconds(kIrq) + seconds(kSoftIrq), seconds(kSteal)};
  }
  return times;
}

std::optional<double> ReadUsed(const enforce::Cgroups& cgroups, std::string_view container,
                               const CpuSet& cpus, bool confined) {
  if (confined) {
    const absl::StatusOr<std::chrono::microseconds> total = cgroups.ReadUse(container);
    if (total.ok()) return std::chrono::duration<double>(*total).count();
  }
  const absl::StatusOr<std::string> text =
      cgroups.ReadText("cpuacct", container, "cpuacct.usage_percpu");
  if (!text.ok()) return std::nullopt;
  const Words by_cpu = Split(*text, " \n");
  double nanos = 0;
  for (const int cpu : cpus) {
    if (cpu < std::ssize(by_cpu)) nanos += static_cast<double>(NumberIn(by_cpu[cpu]));
  }
  return nanos / 1e9;
}

// Beside cgroup v1, a tree of v2 called "unified" often has the pressure.
std::optional<double> ReadWait(const enforce::Cgroups& cgroups, std::string_view container) {
  for (const char* tree : {"", "unified"}) {
    const auto some =
        SecondsAfter(cgroups.ReadText(tree, container, "cpu.pressure"), "total=", 1e6);
    if (some) return some;
  }
  return SecondsAfter(cgroups.ReadText("cpu", container, "cpu.stat"), "wait_sum ", 1e9);
}

// The lines are "anon N0=4096 N1=0" in bytes, or in cgroup v1 "hierarchical_total=1 N0=1 N1=0" in
// pages.
std::optional<int64_t> ReadRemoteMemory(const enforce::Cgroups& cgroups, std::string_view container,
                                        const CpuSet& local_nodes) {
  absl::StatusOr<std::string> text = cgroups.ReadText("", container, "memory.numa_stat");
  const int64_t unit = text.ok() ? 1 : sysconf(_SC_PAGESIZE);
  if (!text.ok()) text = cgroups.ReadText("memory", container, "memory.numa_stat");
  if (!text.ok()) return std::nullopt;
  int64_t bytes = 0;
  for (const std::string_view line : Split(*text, "\n")) {
    if (!line.starts_with("anon ") && !line.starts_with("file ") &&
        !line.starts_with("hierarchical_total=")) {
      continue;
    }
    for (const std::string_view word : Split(line, " ")) {
      if (word.starts_with('N') &&
          !local_nodes.Contains(static_cast<int>(NumberIn(word.substr(1))))) {
        bytes += unit * NumberIn(word.substr(word.find('=') + 1));
      }
    }
  }
  return bytes;
}

}  // namespace dra_cpu::usage
