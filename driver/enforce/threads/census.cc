#include "driver/enforce/threads/census.h"

#include <fnmatch.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "absl/strings/str_format.h"
#include "driver/base/disk.h"
#include "driver/base/status.h"
#include "driver/enforce/affinity.h"

namespace dra_cpu::threads {

absl::StatusOr<std::vector<Thread>> Census::Take(const Groups& groups,
                                                 const std::vector<std::string>& patterns,
                                                 Time now) {
  // If there are as many as before and none has ended, then none has started.
  if (is_listed_ && groups.Count() == known_.size()) {
    MatchNames(patterns, now);
    std::vector<Thread> threads = ReadLiving();
    if (threads.size() == known_.size()) return threads;
  }
  RETURN_IF_ERROR(List(groups));
  MatchNames(patterns, now);
  return ReadLiving();
}

absl::Status Census::List(const Groups& groups) {
  is_listed_ = false;
  ASSIGN_OR_RETURN(const std::vector<Thread> threads, groups.List());
  if (threads.size() > kMostThreads) {
    return absl::ResourceExhaustedError(
        absl::StrFormat("it has more than the limit of %d", kMostThreads));
  }
  const std::vector<Known> before = std::exchange(known_, {});
  for (const Thread& thread : threads) {
    const auto old = std::ranges::lower_bound(before, thread.id, {}, &Known::id);
    known_.push_back(old != before.end() && old->id == thread.id ? *old : Known{.id = thread.id});
    known_.back().group = thread.group;
  }
  is_listed_ = true;
  return absl::OkStatus();
}

void Census::MatchNames(const std::vector<std::string>& patterns, Time now) {
  if (patterns.empty()) return;
  const bool read_all = now >= renames_due_;
  if (read_all) renames_due_ = now + std::chrono::minutes(1);
  for (Known& thread : known_) {
    if (thread.name_readings_due == 0 && !read_all) continue;
    thread.name_readings_due = std::max(thread.name_readings_due - 1, 0);
    std::string name = ReadFile(absl::StrFormat("/proc/%d/comm", thread.id), 4096).value_or("");
    if (!name.empty()) name.pop_back();
    thread.named = std::ranges::any_of(patterns, [&](const std::string& pattern) {
      return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
    });
  }
}

std::vector<Thread> Census::ReadLiving() const {
  std::vector<Thread> threads;
  threads.reserve(known_.size());
  for (const Known& known : known_) {
    CpuSet cpus = enforce::AffinityOf(known.id);
    if (!cpus.empty()) threads.push_back({known.id, known.group, std::move(cpus), known.named});
  }
  return threads;
}

}  // namespace dra_cpu::threads
