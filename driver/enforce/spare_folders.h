#pragma once

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "driver/base/latest.h"
#include "driver/plan/assignment.h"

namespace dra_cpu::enforce {

// A stock of empty folders for new holders. A folder must exist by the time its container starts,
// and the reply that mounts it may not wait for a disk. Safe to share between threads.
class SpareFolders {
 public:
  using Taken = std::map<std::string, plan::Split>;

  explicit SpareFolders(std::filesystem::path parent) : parent_(std::move(parent)) {}

  const std::filesystem::path& parent() const { return parent_; }

  // Makes enough for a node with that many claims.
  absl::Status Restock(size_t claim_count);

  // A folder for a holder with these CPUs, or nothing if there is none. Touches no file.
  std::string Take(const plan::Split& split);

  // The folders that were taken since the last call, and are still empty.
  Taken Unfilled() { return unfilled_.Set({}); }

  // Forgets the folders that are gone, and returns the rest.
  std::set<std::string> Check();

 private:
  const std::filesystem::path parent_;
  Latest<std::vector<std::string>> spares_;
  Latest<Taken> unfilled_;
};

// The container may run as any user, and the daemon under any umask.
absl::Status SetMode(const std::filesystem::path& path, mode_t mode);

}  // namespace dra_cpu::enforce
