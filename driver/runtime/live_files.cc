#include "driver/runtime/live_files.h"

#include <sys/stat.h>

#include <cerrno>
#include <set>

#include "absl/strings/ascii.h"
#include "cdi/disk.h"
#include "driver/base/status.h"

namespace dra_cpu::runtime {
namespace {

// The container may run as any user, and the daemon under any umask.
absl::Status SetMode(const std::filesystem::path& path, mode_t mode) {
  if (chmod(path.c_str(), mode) == 0) return absl::OkStatus();
  return absl::ErrnoToStatus(errno, "cannot set the mode of " + path.native());
}

absl::Status ReplaceCpulist(const std::filesystem::path& path, const CpuSet& cpus) {
  const std::string text = cpus.ToString() + "\n";
  if (ReadFile(path, text.size()).value_or("") == text) return absl::OkStatus();
  const std::filesystem::path temporary = path.parent_path() / ".next";
  Disk disk;
  RETURN_IF_ERROR(disk.Write(temporary, text, 0644));
  RETURN_IF_ERROR(SetMode(temporary, 0644));
  return disk.Rename(temporary, path);
}

}  // namespace

std::filesystem::path LiveFiles::Folder(std::string_view container_id) const {
  std::string name;
  for (const char c : container_id) {
    if (absl::ascii_isalnum(c) || c == '-' || c == '_') {
      name += c;
    } else {
      absl::StrAppendFormat(&name, "%%%02X", static_cast<unsigned char>(c));
    }
  }
  return root_ / (name.empty() ? "%" : name);
}

absl::Status LiveFiles::Write(std::string_view container_id, const Split& split) const {
  const std::filesystem::path folder = Folder(container_id);
  RETURN_IF_ERROR(ReplaceCpulist(folder / "shared-cpuset", *split.shared));
  RETURN_IF_ERROR(ReplaceCpulist(folder / "cpuset", split.exclusive));
  return SetMode(folder, 0755);
}

absl::Status LiveFiles::KeepOnly(
    const std::function<std::vector<std::string>()>& container_ids) const {
  ASSIGN_OR_RETURN(const auto folders, ListFolder(root_));
  std::set<std::filesystem::path> kept;
  for (const std::string& id : container_ids()) kept.insert(Folder(id));
  absl::Status status;
  for (const std::filesystem::path& folder : folders) {
    if (!kept.contains(folder)) status.Update(Disk().Remove(folder));
  }
  return status;
}

}  // namespace dra_cpu::runtime
