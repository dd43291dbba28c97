#include "driver/model/volumes.h"

#include <filesystem>

namespace dra_cpu::model {
namespace {

// Ends with a slash.
std::string AsFolder(std::string_view path) {
  std::string folder = ("/" / std::filesystem::path(path) / "").lexically_normal();
  if (folder.starts_with("/var/run/")) folder.erase(0, std::string_view("/var").size());
  return folder;
}

}  // namespace

bool IsWithin(std::string_view path, std::string_view folder) {
  return AsFolder(path).starts_with(AsFolder(folder));
}

bool IsInReadOnlyVolume(const std::vector<Volume>& volumes, std::string_view path) {
  const std::string target = AsFolder(path);
  size_t longest = 0;
  bool read_only = false;
  for (const Volume& volume : volumes) {
    const std::string folder = AsFolder(volume.path);
    // A volume at /var hides the link from /var/run to /run.
    const bool covers =
        target.starts_with(folder) || (folder == "/var/" && path.starts_with(folder));
    if (folder == target || !covers || folder.size() < longest) continue;
    longest = folder.size();
    read_only = volume.read_only;
  }
  return read_only;
}

}  // namespace dra_cpu::model
