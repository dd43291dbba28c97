#include "driver/enforce/threads/groups.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "driver/base/disk.h"
#include "driver/base/status.h"
#include "driver/plan/container.h"

namespace dra_cpu::threads {
namespace {

using enforce::WriteCgroupFile;

constexpr std::array kChildren = {Role::kPinned, Role::kHelper};

// Cgroups have no limit of 255 bytes to a name.
std::string NameOf(const Origin& origin) {
  return absl::StrCat("own_", origin.own.ToString(), "_claim_", origin.claim.ToString(), "_rest_",
                      origin.rest.ToString());
}

std::optional<Origin> ParseOrigin(const std::string& name) {
  const std::vector<std::string> words = absl::StrSplit(name, '_');
  if (words.size() != 6) return std::nullopt;
  const absl::StatusOr<CpuSet> own = CpuSet::Parse(words[1]);
  const absl::StatusOr<CpuSet> claim = CpuSet::Parse(words[3]);
  const absl::StatusOr<CpuSet> rest = CpuSet::Parse(words[5]);
  if (!own.ok() || !claim.ok() || !rest.ok()) return std::nullopt;
  return Origin{*own, *claim, *rest};
}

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

bool Groups::Exist() const { return access(FolderOf({kChildren.front()}).c_str(), F_OK) == 0; }

absl::Status Groups::Create() const {
  // A cgroup has two links, and one more for each child.
  if (struct stat own = {}; !Exist() && stat(own_.c_str(), &own) == 0 && own.st_nlink > 2) {
    return absl::FailedPreconditionError("it has cgroups of its own");
  }
  for (const Role role : kChildren) RETURN_IF_ERROR(Make({role}));
  return v2_ ? WriteCgroupFile(own_ / "cgroup.subtree_control", "+cpu") : absl::OkStatus();
}

absl::Status Groups::Remove() const {
  Prune();
  for (const Role role : {Role::kHelper, Role::kPinned}) {  // Exist() holds to the last.
    if (rmdir(FolderOf({role}).c_str()) != 0 && errno != ENOENT) {
      return absl::ErrnoToStatus(errno, "cannot remove the cgroup of its threads");
    }
  }
  return v2_ ? WriteCgroupFile(own_ / "cgroup.subtree_control", "-cpu") : absl::OkStatus();
}

void Groups::Prune() const {
  for (const auto& [group, folder] : FindOrigins()) rmdir(folder.c_str());  // Fails if in use.
}

absl::StatusOr<std::vector<Thread>> Groups::List() const {
  constexpr size_t kMaxBytes = size_t{64} << 20;
  std::vector<std::pair<Group, std::filesystem::path>> groups = FindOrigins();
  for (const Role role : {Role::kFree, Role::kPinned, Role::kHelper}) {
    groups.emplace_back(Group{role}, FolderOf({role}));
  }
  std::vector<std::pair<int, const Group*>> ids;
  for (const auto& [group, folder] : groups) {
    const absl::StatusOr<std::string> text = ReadFile(folder / list_name(), kMaxBytes);
    if (absl::IsNotFound(text.status()) && group.role != Role::kFree) continue;
    RETURN_IF_ERROR(text.status());
    for (const auto line : absl::StrSplit(*text, '\n', absl::SkipEmpty())) {
      std::from_chars(line.begin(), line.end(), ids.emplace_back(0, &group).first);
    }
  }
  std::ranges::sort(ids);
  // The kernel lists a thread of another PID namespace as 0, which would mean the daemon itself.
  if (!ids.empty() && ids.front().first == 0) {
    return absl::FailedPreconditionError("the daemon cannot see its threads without hostPID");
  }
  std::vector<Thread> threads;
  threads.reserve(ids.size());
  for (const auto& [id, group] : ids) threads.push_back({.id = id, .group = *group});
  return threads;
}

std::optional<size_t> Groups::Count() const {
  size_t count = 0;
  if (!absl::SimpleAtoi(ReadFile(counter_, 4096).value_or(""), &count)) return std::nullopt;
  return count;
}

absl::Status Groups::Move(int thread, const Group& to) const {
  if (to.origin) RETURN_IF_ERROR(Make(to));
  return WriteCgroupFile(FolderOf(to) / list_name(), std::to_string(thread));
}

// A new cgroup has the default period, whatever the kubelet's is.
absl::Status Groups::Cap(int64_t millis) const {
  constexpr int64_t kPeriodMicros = 100'000;
  const std::string none = v2_ ? "max" : "-1";
  return WriteCgroupFile(
      FolderOf({Role::kHelper}) / (v2_ ? "cpu.max" : "cpu.cfs_quota_us"),
      millis > 0 ? std::to_string(plan::QuotaOfMillis(millis, kPeriodMicros)) : none);
}

std::filesystem::path Groups::FolderOf(const Group& group) const {
  constexpr std::array kNames = {"", "dra-cpu-workers", "dra-cpu-helpers"};
  const std::filesystem::path folder = own_ / kNames.at(static_cast<size_t>(group.role));
  return group.origin ? folder / NameOf(*group.origin) : folder;
}

std::vector<std::pair<Group, std::filesystem::path>> Groups::FindOrigins() const {
  std::vector<std::pair<Group, std::filesystem::path>> groups;
  for (const Role role : kChildren) {
    VisitFolder(FolderOf({role}), [&](const std::filesystem::directory_entry& entry) {
      if (std::error_code gone; !entry.is_directory(gone)) return;
      groups.emplace_back(Group{role, ParseOrigin(entry.path().filename())}, entry.path());
    }).IgnoreError();  // It has gone with its container.
  }
  return groups;
}

absl::Status Groups::Make(const Group& group) const {
  const std::filesystem::path folder = FolderOf(group);
  if (mkdir(folder.c_str(), 0755) != 0 && errno != EEXIST) {
    return absl::ErrnoToStatus(errno, "cannot make a cgroup within its own");
  }
  return v2_ ? WriteCgroupFile(folder / "cgroup.type", "threaded") : absl::OkStatus();
}

}  // namespace dra_cpu::threads
