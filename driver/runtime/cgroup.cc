#include "driver/runtime/cgroup.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_split.h"
#include "cdi/disk.h"
#include "driver/base/status.h"

namespace dra_cpu::runtime {
namespace {

constexpr size_t kMaxCpulistBytes = 1 << 20;

// The hierarchy and the file: cgroup v2, then v1, then v1 mounted without prefixes.
constexpr std::array<std::pair<const char*, const char*>, 3> kCpusetFiles = {{
    {"", "cpuset.cpus.effective"},
    {"cpuset/", "cpuset.effective_cpus"},
    {"cpuset/", "effective_cpus"},
}};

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

std::string CgroupFolder(const std::string& cgroups_path) {
  const std::vector<std::string> parts = absl::StrSplit(cgroups_path, ':');
  if (parts.size() != 3 || cgroups_path.starts_with('/')) return cgroups_path;
  const std::string& name = parts[2];
  return SliceFolder(parts[0]) + "/" +
         (name.ends_with(".slice") ? name : parts[1] + "-" + name + ".scope");
}

}  // namespace

absl::StatusOr<CpuSet> ReadCgroupCpus(const std::filesystem::path& host_root,
                                      std::string_view cgroups_path) {
  if (cgroups_path.empty()) return absl::NotFoundError("the runtime names no cgroup for it");
  const auto folder =
      std::filesystem::path(CgroupFolder(std::string(cgroups_path))).relative_path();
  if (std::ranges::find(folder, "..") != folder.end()) {
    return Invalid("cgroup path \"%s\" leads out of the cgroup tree", cgroups_path);
  }
  const std::string root = host_root / "sys/fs/cgroup";
  for (const auto& [hierarchy, name] : kCpusetFiles) {
    const std::string file = absl::StrFormat("%s/%s%s/%s", root, hierarchy, folder.native(), name);
    const absl::StatusOr<std::string> text = ReadFile(file, kMaxCpulistBytes);
    if (text.ok()) return Within(file, CpuSet::Parse(text->substr(0, text->find('\n'))));
    if (!absl::IsNotFound(text.status())) return text.status();
  }
  return absl::NotFoundError(
      absl::StrFormat("there is no cpuset for cgroup %s under %s", cgroups_path, root));
}

}  // namespace dra_cpu::runtime
