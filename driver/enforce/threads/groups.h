#pragma once

#include <filesystem>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/enforce/cgroups.h"
#include "driver/enforce/threads/thread.h"

namespace dra_cpu::threads {

// The cgroups that sort one container's threads, in either version. They have only the `cpu`
// controller: with a cpuset of their own, a new worker could not pin itself. NotFound means that
// the container has gone.
//
// There is one for each role but kFree, and within those one for each origin:
//   dra-cpu-helpers/own_0-127_claim_4-5_rest_0-3,6-127
class Groups {
 public:
  static absl::StatusOr<Groups> Of(const enforce::Cgroups& cgroups, std::string_view container);

  bool Exist() const;
  absl::Status Create() const;  // Refuses a container that has cgroups of its own.
  absl::Status Remove() const;  // They must be empty.
  void Prune() const;           // Removes those of origins that no thread has.

  // In cgroup v2 a thread in one of these groups does not find its container's memory limit there,
  // and some runtimes then size their heap by the host.
  bool hide_memory_limit() const { return v2_; }

  // Without their CPUs and names, by id. A group that does not exist has none.
  absl::StatusOr<std::vector<Thread>> List() const;

  // How many threads the container has, with those that wait to be reaped. Far cheaper than List().
  std::optional<size_t> Count() const;

  absl::Status Move(int thread, const Group& to) const;

  // Holds the helpers to that many thousandths of a CPU; 0 for no cap.
  absl::Status Cap(int64_t millis) const;

 private:
  Groups(std::filesystem::path own, std::filesystem::path counter, bool v2)
      : own_(std::move(own)), counter_(std::move(counter)), v2_(v2) {}

  std::filesystem::path FolderOf(const Group& group) const;
  std::vector<std::pair<Group, std::filesystem::path>> FindOrigins() const;
  absl::Status Make(const Group& group) const;
  const char* list_name() const { return v2_ ? "cgroup.threads" : "tasks"; }

  std::filesystem::path own_;
  std::filesystem::path counter_;
  bool v2_;
};

}  // namespace dra_cpu::threads
