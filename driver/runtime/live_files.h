#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "driver/runtime/decisions.h"

namespace dra_cpu::runtime {

// The folders that containers with claims see as /run/dra-cpu. Threads may share this, as long as
// no two write for the same container at once.
class LiveFiles {
 public:
  explicit LiveFiles(std::filesystem::path root) : root_(std::move(root)) {}

  // Directly inside the root, whatever the id holds.
  std::filesystem::path Folder(std::string_view container_id) const;

  // Replaces `cpuset` and `shared-cpuset`, each atomically, and only if it changes. The folder
  // stays the same one, since it is mounted.
  absl::Status Write(std::string_view container_id, const Split& split) const;

  // Removes the folders of all other containers. It asks for the ids after listing the folders, so
  // one that is made meanwhile is safe.
  absl::Status KeepOnly(const std::function<std::vector<std::string>()>& container_ids) const;

 private:
  std::filesystem::path root_;
};

}  // namespace dra_cpu::runtime
