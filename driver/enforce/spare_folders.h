#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "driver/base/clock.h"
#include "driver/base/mutex.h"
#include "driver/pinning/assignment.h"

namespace dra_cpu::enforce {

// A stock of empty folders for new holders. A folder must exist by the time its container starts,
// and the reply that mounts it may not wait for a disk. Safe to share between threads.
class SpareFolders {
 public:
  using Fill = std::function<void(const std::filesystem::path& folder, const pinning::Split&)>;

  SpareFolders(std::filesystem::path parent, Fill fill, const Clock& clock);

  const std::filesystem::path& parent() const { return parent_; }

  // Makes enough for a node with that many claims.
  absl::Status Restock(size_t claim_count);

  // A folder, or nothing if there is none. Touches no file. The folder is filled at once, on a
  // thread of its own, since a pass of the loop can take longer than the container's start.
  std::string Take(const pinning::Split& split);

  // Nobody else may write in such a folder.
  bool IsBeingFilled(const std::string& folder) const;

  // Forgets the folders that are gone, and returns the rest.
  std::set<std::string> Check();

 private:
  void Run(const std::stop_token& stop);

  const std::filesystem::path parent_;
  const Fill fill_;
  const Clock& clock_;

  Signal taken_;
  mutable Mutex mutex_;  // Never held for the disk.
  std::vector<std::string> spares_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, pinning::Split> unfilled_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;
};

// The container may run as any user, and the daemon under any umask.
absl::Status SetMode(const std::filesystem::path& path, mode_t mode);

}  // namespace dra_cpu::enforce
