#pragma once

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

  // By id. A thread is `named` if it matches one of `patterns`.
  absl::StatusOr<std::vector<Thread>> Take(const Groups& groups,
                                           const std::vector<std::string>& patterns, Time now);

  // Call it after moving a thread to another group.
  void ListAgain() { is_listed_ = false; }

 private:
  struct Known {
    int id = 0;
    Group group = Group::kOwn;
    bool named = false;
    int name_readings_due = 2;  // A thread often names itself just after its start.
  };

  absl::Status List(const Groups& groups);
  void MatchNames(const std::vector<std::string>& patterns, Time now);
  std::vector<Thread> ReadLiving() const;

  std::vector<Known> known_;  // By id.
  bool is_listed_ = false;
  Time renames_due_;
};

}  // namespace dra_cpu::threads
