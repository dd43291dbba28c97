#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace dra_cpu {

// Every change to the file system goes through here, so that tests can fail or tear each one in
// turn. Errors name the path. Safe to share between threads.
class Disk {
 public:
  virtual ~Disk() = default;

  // Swaps in a complete new file: readers see the old content or the new. Does not wait for the
  // device. The temporary is "<path>.tmp", because runtimes only notice a rename within a folder.
  // If `cancelled` gives true once that is written, nothing changes and the result is Cancelled.
  absl::Status Replace(const std::filesystem::path& path, std::string_view content,
                       mode_t mode = 0644, const std::function<bool()>& cancelled = nullptr);

  // Overwrites in place, creating the file and any missing folders above it.
  virtual absl::Status Write(const std::filesystem::path& path, std::string_view content,
                             mode_t mode);
  virtual absl::Status Rename(const std::filesystem::path& from, const std::filesystem::path& to);

  // Removes a file, or a folder with all it holds. A missing one is a success.
  virtual absl::Status Remove(const std::filesystem::path& path);

  // Waits until the file and its name would survive a power cut.
  virtual absl::Status Sync(const std::filesystem::path& path);
};

// Returns NotFound for a missing file, and OutOfRange for one over `max_bytes`.
absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path, size_t max_bytes);

// Calls `visit` for each thing in a folder, in no order. A missing folder holds nothing.
absl::Status VisitFolder(const std::filesystem::path& folder,
                         const std::function<void(const std::filesystem::directory_entry&)>& visit);

// The same things, sorted.
absl::StatusOr<std::vector<std::filesystem::path>> ListFolder(const std::filesystem::path& folder);

}  // namespace dra_cpu
