#include "driver/enforce/cgroups.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <vector>

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "driver/base/disk.h"
#include "driver/base/status.h"
#include "driver/base/unique_fd.h"

namespace dra_cpu::enforce {

namespace fs = std::filesystem;

// One setting's file in cgroup v2 and in v1. v1 may be mounted without the controller's prefix.
struct Cgroups::Names {
  std::string v2;
  std::string v1_controller;
  std::string v1;

  static Names EffectiveCpus() { return {"cpuset.cpus.effective", "cpuset", "effective_cpus"}; }
  static Names Cpus() { return {"cpuset.cpus", "cpuset", "cpus"}; }
  static Names Quota() { return {"cpu.max", "cpu", "cfs_quota_us"}; }
};

namespace {

constexpr size_t kMaxFileBytes = 1 << 20;

// systemd nests slices by their dashes: "a-b.slice" is the folder "a.slice/a-b.slice".
std::string SliceFolder(const std::string& slice) {
  if (slice.empty()) return "system.slice";
  if (slice == "-.slice") return "";
  std::string folder;
  for (size_t dash = slice.find('-'); dash != std::string::npos; dash = slice.find('-', dash + 1)) {
    folder += slice.substr(0, dash) + ".slice/";
  }
  return folder + slice;
}

// Relative to the top of a hierarchy.
absl::StatusOr<fs::path> FolderOf(std::string_view container) {
  if (container.empty()) return absl::NotFoundError("the runtime names no cgroup for it");
  std::string path(container);
  const std::vector<std::string> parts = absl::StrSplit(path, ':');
  if (parts.size() == 3 && !path.starts_with('/')) {
    const std::string& name = parts[2];
    path = SliceFolder(parts[0]) + "/" +
           (name.ends_with(".slice") ? name : parts[1] + "-" + name + ".scope");
  }
  fs::path folder = fs::path(path).relative_path();
  if (std::ranges::find(folder, "..") == folder.end()) return folder;
  return Invalid("cgroup path \"%s\" leads out of the cgroup tree", container);
}

// In cgroup v1 a cpuset must hold those below it, so each has both sets while they change.
absl::Status WriteCpusOfTree(const fs::path& file, const CpuSet& both, const CpuSet& cpus) {
  RETURN_IF_ERROR(WriteCgroupFile(file, both.ToString()));
  RETURN_IF_ERROR(VisitFolder(file.parent_path(), [&](const fs::directory_entry& entry) {
    if (std::error_code gone; !entry.is_directory(gone)) return;
    // It may be gone, or have no cpuset of its own. One that is in the way fails the write below.
    WriteCpusOfTree(entry.path() / file.filename(), both, cpus).IgnoreError();
  }));
  return WriteCgroupFile(file, cpus.ToString());
}

}  // namespace

absl::Status WriteCgroupFile(const fs::path& path, std::string line) {
  line += '\n';
  const UniqueFd file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (file.valid() && write(file.get(), line.data(), line.size()) >= 0) return absl::OkStatus();
  return absl::ErrnoToStatus(errno, "cannot write " + path.filename().native());
}

bool IsPodsRoot(const fs::path& cgroup) { return cgroup.stem().native().ends_with("kubepods"); }

absl::StatusOr<CpuSet> Cgroups::ReadCpus(std::string_view container) const {
  ASSIGN_OR_RETURN(const fs::path folder, FolderOf(container));
  return ReadSet(folder, Names::EffectiveCpus());
}

absl::StatusOr<CpuSet> Cgroups::ReadPodCpus(std::string_view container) const {
  ASSIGN_OR_RETURN(const fs::path folder, FolderOf(container));
  return ReadSet(folder.parent_path(), Names::EffectiveCpus());
}

absl::StatusOr<CpuSet> Cgroups::ReadKubepodsCpus(std::string_view container) const {
  ASSIGN_OR_RETURN(const fs::path folder, FolderOf(container));
  fs::path above;
  for (const fs::path& name : folder) {
    above /= name;
    if (IsPodsRoot(name)) return ReadSet(above, Names::EffectiveCpus());
  }
  return absl::NotFoundError("it is not under a cgroup called kubepods");
}

absl::StatusOr<CpuSet> Cgroups::ReadMems(std::string_view container) const {
  ASSIGN_OR_RETURN(const fs::path folder, FolderOf(container));
  return ReadSet(folder, {"cpuset.mems", "cpuset", "mems"});
}

absl::Status Cgroups::WriteCpus(std::string_view container, const CpuSet& cpus) const {
  ASSIGN_OR_RETURN(const fs::path folder, FolderOf(container));
  ASSIGN_OR_RETURN(const File file, Read(folder, Names::Cpus()));
  return WriteCgroupFile(file.path, cpus.ToString());
}

absl::StatusOr<CpuSet> Cgroups::ReadCpusOf(const plan::Container& container) const {
  if (!container.sandboxed) return ReadCpus(container.cgroups_path);
  ASSIGN_OR_RETURN(const fs::path folder, FolderOf(container.cgroups_path));
  if (IsUnused(folder.parent_path())) {
    return absl::FailedPreconditionError("its runtime keeps it outside its pod's cgroup");
  }
  return ReadPodCpus(container.cgroups_path);
}

absl::Status Cgroups::WriteCpusOf(const plan::Container& container, const CpuSet& cpus) const {
  if (!container.sandboxed) return WriteCpus(container.cgroups_path, cpus);
  ASSIGN_OR_RETURN(const fs::path folder, FolderOf(container.cgroups_path));
  ASSIGN_OR_RETURN(const File file, Read(folder.parent_path(), Names::Cpus()));
  return WriteCpusOfTree(file.path, CpuSet::Parse(file.line).value_or(CpuSet()) | cpus, cpus);
}

bool Cgroups::HasNeverRun(std::string_view container) const {
  const absl::StatusOr<fs::path> folder = FolderOf(container);
  return folder.ok() && IsUnused(*folder);
}

absl::StatusOr<std::chrono::microseconds> Cgroups::ReadUse(std::string_view container) const {
  ASSIGN_OR_RETURN(const std::string text, ReadText("", container, "cpu.stat"));
  const absl::string_view usage = absl::StripPrefix(text, "usage_usec ");
  int64_t micros = 0;
  std::from_chars(usage.begin(), usage.end(), micros);
  return std::chrono::microseconds(micros);
}

absl::StatusOr<int64_t> Cgroups::ReadPodQuota(std::string_view container) const {
  ASSIGN_OR_RETURN(const fs::path folder, FolderOf(container));
  ASSIGN_OR_RETURN(const File file, Read(folder.parent_path(), Names::Quota()));
  int64_t quota = 0;  // Stays so for "max".
  std::from_chars(file.line.data(), file.line.data() + file.line.size(), quota);
  return std::max<int64_t>(quota, 0);
}

absl::Status Cgroups::WritePodQuota(std::string_view container, int64_t quota) const {
  ASSIGN_OR_RETURN(const fs::path folder, FolderOf(container));
  return SetQuota(folder.parent_path(), quota);
}

absl::Status Cgroups::WriteQuota(std::string_view container, int64_t quota) const {
  ASSIGN_OR_RETURN(const fs::path folder, FolderOf(container));
  return SetQuota(folder, quota);
}

absl::StatusOr<fs::path> Cgroups::PathOf(std::string_view tree, std::string_view container,
                                         std::string_view file) const {
  ASSIGN_OR_RETURN(const fs::path folder, FolderOf(container));
  return root_ / tree / folder / file;
}

absl::StatusOr<std::string> Cgroups::ReadText(std::string_view tree, std::string_view container,
                                              std::string_view file) const {
  ASSIGN_OR_RETURN(const fs::path path, PathOf(tree, container, file));
  return ReadFile(path, kMaxFileBytes);
}

absl::StatusOr<fs::path> Cgroups::FindQuotaFile(std::string_view container) const {
  ASSIGN_OR_RETURN(const fs::path folder, FolderOf(container));
  ASSIGN_OR_RETURN(const File file, Read(folder, Names::Quota()));
  return file.path;
}

// By its CPU time, since a list of processes is also empty for a container that has just exited.
bool Cgroups::IsUnused(const fs::path& folder) const {
  const absl::StatusOr<File> usage = Read(folder, {"cpu.stat", "cpuacct", "usage"});
  return usage.ok() && (usage->line == "usage_usec 0" || usage->line == "0");
}

absl::Status Cgroups::SetQuota(const fs::path& folder, int64_t quota) const {
  ASSIGN_OR_RETURN(const File file, Read(folder, Names::Quota()));
  const char* none = file.path.extension() == ".max" ? "max" : "-1";
  return WriteCgroupFile(file.path, quota > 0 ? std::to_string(quota) : none);
}

absl::StatusOr<Cgroups::File> Cgroups::Read(const fs::path& folder, const Names& names) const {
  const fs::path v1_folder = root_ / names.v1_controller / folder;
  for (const fs::path& path :
       {root_ / folder / names.v2, v1_folder / (names.v1_controller + "." + names.v1),
        v1_folder / names.v1}) {
    const absl::StatusOr<std::string> text = ReadFile(path, kMaxFileBytes);
    if (text.ok()) return File{path, text->substr(0, text->find('\n'))};
    if (!absl::IsNotFound(text.status())) return text.status();
  }
  return absl::NotFoundError(absl::StrFormat("there is no %s for cgroup %s under %s", names.v2,
                                             folder.native(), root_.native()));
}

absl::StatusOr<CpuSet> Cgroups::ReadSet(const fs::path& folder, const Names& names) const {
  ASSIGN_OR_RETURN(const File file, Read(folder, names));
  return Within(file.path.native(), CpuSet::Parse(file.line));
}

}  // namespace dra_cpu::enforce
