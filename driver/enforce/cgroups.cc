#include "driver/enforce/cgroups.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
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
};

namespace {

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

absl::Status WriteLine(const fs::path& path, std::string line) {
  line += '\n';
  const UniqueFd file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (file.valid() && write(file.get(), line.data(), line.size()) >= 0) return absl::OkStatus();
  return absl::ErrnoToStatus(errno, "cannot write " + path.filename().native());
}

}  // namespace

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
  ASSIGN_OR_RETURN(const File file, Read(folder, {"cpuset.cpus", "cpuset", "cpus"}));
  return WriteLine(file.path, cpus.ToString());
}

absl::Status Cgroups::RaisePodWeight(std::string_view container, int64_t cpus) const {
  ASSIGN_OR_RETURN(const fs::path folder, FolderOf(container));
  ASSIGN_OR_RETURN(const File file, Read(folder.parent_path(), {"cpu.weight", "cpu", "shares"}));
  const int64_t shares = cpus * 1024;
  // The kubelet maps the shares 2 to 262,144 onto the weights 1 to 10,000.
  const int64_t wanted =
      file.path.extension() == ".weight" ? 1 + (shares - 2) * 9999 / 262142 : shares;
  int64_t current = 0;
  if (absl::SimpleAtoi(file.line, &current) && current >= wanted) return absl::OkStatus();
  return WriteLine(file.path, std::to_string(wanted));
}

absl::Status Cgroups::LiftPodQuota(std::string_view container) const {
  ASSIGN_OR_RETURN(const fs::path folder, FolderOf(container));
  ASSIGN_OR_RETURN(const File file, Read(folder.parent_path(), {"cpu.max", "cpu", "cfs_quota_us"}));
  const std::string none = file.path.extension() == ".max" ? "max" : "-1";
  return file.line.starts_with(none) ? absl::OkStatus() : WriteLine(file.path, none);
}

absl::StatusOr<Cgroups::File> Cgroups::Read(const fs::path& folder, const Names& names) const {
  constexpr size_t kMaxBytes = 1 << 20;
  const fs::path v1_folder = root_ / names.v1_controller / folder;
  for (const fs::path& path :
       {root_ / folder / names.v2, v1_folder / (names.v1_controller + "." + names.v1),
        v1_folder / names.v1}) {
    const absl::StatusOr<std::string> text = ReadFile(path, kMaxBytes);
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
