#pragma once

#include <filesystem>
#include <functional>
#include <stop_token>
#include <vector>

#include "driver/runtime/container_table.h"
#include "driver/runtime/live_files.h"

namespace dra_cpu::runtime {

// Follows updates through, away from the thread that the runtime waits for. A runtime never says
// whether an update worked, so the auditor watches the cgroup: once the new cpuset is there it
// replaces the live files, and if it never comes it has the update sent again. Where cgroups cannot
// be read, it allows the runtime a moment and then takes the update as applied.
class Auditor {
 public:
  // Calls `on_failed_update` when the table has an update to repeat.
  Auditor(ContainerTable& table, const LiveFiles& live_files, std::filesystem::path host_root,
          std::function<void()> on_failed_update);

  // Sleeps while there is nothing to follow.
  void Run(const std::stop_token& stop);

 private:
  absl::Status Audit(const std::vector<ContainerTable::Check>& checks);

  ContainerTable& table_;
  const LiveFiles& live_files_;
  std::filesystem::path host_root_;
  std::function<void()> on_failed_update_;
  int idle_rounds_ = 0;
};

}  // namespace dra_cpu::runtime
