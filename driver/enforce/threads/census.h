#pragma once

#include <set>
#include <string>
#include <vector>

#include "driver/base/clock.h"
#include "driver/enforce/threads/groups.h"

namespace dra_cpu::threads {

// Finds one container's threads, again and again. Every affinity is read each time. The lists and
// the names cost the kernel more, so they are read only when they can have changed.
class Census {
 public:
  static constexpr size_t kMostThreads = 2000;  // With more, Take() is ResourceExhausted.

  // Returns whether anything may differ from the last time. A thread is `named` if it matches one
  // of `patterns`.
  absl::StatusOr<bool> Take(const Groups& groups, const std::vector<std::string>& patterns,
                            Time now);

  const std::vector<Thread>& threads() const { return threads_; }  // By id.

  // Call it after moving a thread to another group.
  void ListAgain() { is_listed_ = false; }

 private:
  absl::StatusOr<std::set<int>> List(const Groups& groups);  // Returns the new ones.
  // Each returns whether one has changed.
  bool ReadAffinities();
  bool MatchNames(const std::vector<std::string>& patterns, std::set<int> fresh, Time now);

  std::vector<Thread> threads_;
  std::set<int> young_;  // New the last time. A thread often names itself just after its start.
  bool is_listed_ = false;
  Time renames_due_;
};

}  // namespace dra_cpu::threads
