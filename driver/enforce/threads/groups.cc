#include "driver/enforce/threads/groups.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <ranges>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "driver/base/disk.h"
#include "driver/base/status.h"

namespace dra_cpu::threads {
namespace {

using enforce::WriteCgroupFile;

constexpr std::array kChildren = {Group::kPinned, Group::kHelpers, Group::kNarrowed};

}  // namespace

absl::StatusOr<Groups> Groups::Of(const enforce::Cgroups& cgroups, std::string_view container) {
  ASSIGN_OR_RETURN(const std::filesystem::path file, cgroups.FindQuotaFile(container));
  // Under systemd, crun keeps the processes one level down.
  const std::filesystem::path inner = file.parent_path() / "container";
  const bool v2 = file.filename() == "cpu.max";
  ASSIGN_OR_RETURN(const std::filesystem::path counter,
                   cgroups.PathOf(v2 ? "" : "pids", container, "pids.current"));
  return Groups(access(inner.c_str(), F_OK) == 0 ? inner : file.parent_path(), counter, v2);
}

bool Groups::Exist() const { return access(FolderOf(kChildren.front()).c_str(), F_OK) == 0; }

absl::Status Groups::Create() const {
  // A cgroup has two links, and one more for each child.
  if (struct stat own = {}; !Exist() && stat(own_.c_str(), &own) == 0 && own.st_nlink > 2) {
    return absl::FailedPreconditionError("it has cgroups of its own");
  }
  for (const Group group : kChildren) {
    const std::filesystem::path folder = FolderOf(group);
    if (mkdir(folder.c_str(), 0755) != 0 && errno != EEXIST) {
      return absl::ErrnoToStatus(errno, "cannot make a cgroup within its own");
    }
    if (v2_) RETURN_IF_ERROR(WriteCgroupFile(folder / "cgroup.type", "threaded"));
  }
  return v2_ ? WriteCgroupFile(own_ / "cgroup.subtree_control", "+cpu") : absl::OkStatus();
}

absl::Status Groups::Remove() const {
  for (const Group group : std::views::reverse(kChildren)) {
    if (rmdir(FolderOf(group).c_str()) != 0 && errno != ENOENT) {
      return absl::ErrnoToStatus(errno, "cannot remove the cgroup of its threads");
    }
  }
  return v2_ ? WriteCgroupFile(own_ / "cgroup.subtree_control", "-cpu") : absl::OkStatus();
}

absl::StatusOr<std::chrono::microseconds> Groups::ReadUse() const {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(own_ / "cpu.stat", 4096));
  const absl::string_view usage = absl::StripPrefix(text, "usage_usec ");
  int64_t micros = 0;
  std::from_chars(usage.begin(), usage.end(), micros);
  return std::chrono::microseconds(micros);
}

absl::StatusOr<std::vector<Thread>> Groups::List() const {
  constexpr size_t kMaxBytes = size_t{64} << 20;
  std::vector<std::pair<int, Group>> ids;
  for (const Group group : {Group::kOwn, Group::kPinned, Group::kHelpers, Group::kNarrowed}) {
    const absl::StatusOr<std::string> text = ReadFile(ListOf(group), kMaxBytes);
    if (absl::IsNotFound(text.status()) && group != Group::kOwn) continue;
    RETURN_IF_ERROR(text.status());
    for (const auto line : absl::StrSplit(*text, '\n', absl::SkipEmpty())) {
      std::from_chars(line.begin(), line.end(), ids.emplace_back(0, group).first);
    }
  }
  std::ranges::sort(ids);
  // The kernel lists a thread of another PID namespace as 0, which would mean the daemon itself.
  if (!ids.empty() && ids.front().first == 0) {
    return absl::FailedPreconditionError("the daemon cannot see its threads without hostPID");
  }
  std::vector<Thread> threads;
  threads.reserve(ids.size());
  for (const auto& [id, group] : ids) threads.push_back({.id = id, .group = group});
  return threads;
}

std::optional<size_t> Groups::Count() const {
  size_t count = 0;
  if (!absl::SimpleAtoi(ReadFile(counter_, 4096).value_or(""), &count)) return std::nullopt;
  return count;
}

absl::Status Groups::Move(int thread, Group to) const {
  return WriteCgroupFile(ListOf(to), std::to_string(thread));
}

// A new cgroup has the default period, whatever the kubelet's is.
absl::Status Groups::Cap(int64_t millis) const {
  constexpr int64_t kPeriodMicros = 100'000;
  const std::string none = v2_ ? "max" : "-1";
  return WriteCgroupFile(
      FolderOf(Group::kHelpers) / (v2_ ? "cpu.max" : "cpu.cfs_quota_us"),
      millis > 0 ? std::to_string(plan::QuotaOfMillis(millis, kPeriodMicros)) : none);
}

std::filesystem::path Groups::FolderOf(Group group) const {
  constexpr std::array kNames = {"", "dra-cpu-workers", "dra-cpu-helpers",
                                 "dra-cpu-helpers/narrowed"};
  return own_ / kNames.at(static_cast<size_t>(group));
}

std::filesystem::path Groups::ListOf(Group group) const {
  return FolderOf(group) / (v2_ ? "cgroup.threads" : "tasks");
}

}  // namespace dra_cpu::threads
