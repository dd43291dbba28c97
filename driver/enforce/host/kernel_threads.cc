#include "driver/enforce/host/kernel_threads.h"

#include <algorithm>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "driver/base/status.h"

namespace dra_cpu::host {
namespace {

// The key is "PID@START", since a PID alone can come to mean another thread.
std::optional<Mask> ReadMovableThread(const std::filesystem::path& folder) {
  constexpr uint32_t kKernelThread = 0x200000;  // PF_KTHREAD
  constexpr uint32_t kBound = 0x4000000;        // PF_NO_SETAFFINITY
  constexpr size_t kFlagsField = 6;             // Counted from the one after the name.
  constexpr size_t kStartField = 19;
  const std::string stat = ReadSetting(folder / "stat").value_or("");
  const size_t name_end = stat.rfind(") ");
  if (name_end == std::string::npos) return std::nullopt;
  const std::vector<std::string> fields = absl::StrSplit(stat.substr(name_end + 2), ' ');
  uint32_t flags = 0;
  if (fields.size() <= kStartField || !absl::SimpleAtoi(fields[kFlagsField], &flags) ||
      (flags & (kKernelThread | kBound)) != kKernelThread) {
    return std::nullopt;
  }
  if (stat.find(" (irq/") != std::string::npos) return std::nullopt;  // It follows its interrupt.

  // Unlike sched_getaffinity(), this has the CPUs that are offline too.
  constexpr std::string_view kLabel = "Cpus_allowed_list:\t";
  const std::string status = ReadSetting(folder / "status").value_or("");
  const size_t label = status.find(kLabel);
  if (label == std::string::npos) return std::nullopt;
  const size_t list = label + kLabel.size();
  const auto cpus = CpuSet::Parse(status.substr(list, status.find('\n', list) - list));
  if (!cpus.ok()) return std::nullopt;
  return Mask{folder.filename().native() + "@" + fields[kStartField], *cpus};
}

}  // namespace

absl::StatusOr<std::vector<Mask>> KernelThreads::List(const Wanted& /*wanted*/,
                                                      model::Findings& /*findings*/) {
  std::vector<Mask> masks;
  if (set_) {
    ASSIGN_OR_RETURN(const auto folders, ListFolder(host().own_proc));
    for (const std::filesystem::path& folder : folders) {
      if (!absl::ascii_isdigit(folder.filename().native().front())) continue;
      if (std::optional<Mask> mask = ReadMovableThread(folder)) masks.push_back(*std::move(mask));
    }
  }
  // Every kernel thread is a child of kthreadd. From Linux 6.2 it keeps the affinity set for that.
  const auto parent =
      std::ranges::find_if(masks, [](const Mask& mask) { return mask.key.starts_with("2@"); });
  if (parent != masks.end()) {
    for (Mask& mask : masks) mask.copies = parent->key;
  }
  if (!masks.empty()) return masks;
  return absl::FailedPreconditionError(
      "moving them needs hostPID and CAP_SYS_NICE; set the chart's tuning.kernelThreads=true");
}

absl::Status KernelThreads::Set(const std::string& key, const CpuSet& cpus) {
  return set_(std::stoi(key), cpus);
}

}  // namespace dra_cpu::host
