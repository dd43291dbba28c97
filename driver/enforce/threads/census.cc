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

absl::StatusOr<bool> Census::Take(const Groups& groups, const std::vector<std::string>& patterns,
                                  Time now) {
  // If there are as many as before and none has ended, then none has started.
  const bool changed = !is_listed_ || groups.Count() != threads_.size() || ReadAffinities();
  std::set<int> fresh;
  if (changed) {
    ASSIGN_OR_RETURN(fresh, List(groups));
    ReadAffinities();
  }
  const bool renamed = !patterns.empty() && MatchNames(patterns, std::move(fresh), now);
  return changed || renamed;
}

absl::StatusOr<std::set<int>> Census::List(const Groups& groups) {
  is_listed_ = false;
  ASSIGN_OR_RETURN(std::vector<Thread> threads, groups.List());
  if (threads.size() > kMostThreads) {
    return absl::ResourceExhaustedError(
        absl::StrFormat("it has more than the limit of %d", kMostThreads));
  }
  std::set<int> fresh;
  for (Thread& thread : threads) {
    const auto old = std::ranges::lower_bound(threads_, thread.id, {}, &Thread::id);
    if (old != threads_.end() && old->id == thread.id) {
      thread.named = old->named;
    } else {
      fresh.insert(thread.id);
    }
  }
  threads_ = std::move(threads);
  is_listed_ = true;
  return fresh;
}

bool Census::ReadAffinities() {
  bool changed = false;
  for (Thread& thread : threads_) {
    CpuSet cpus = enforce::AffinityOf(thread.id);
    // One that had ended the last time too may hide a new one in the count.
    changed |= cpus.empty() || cpus != thread.cpus;
    thread.cpus = std::move(cpus);
  }
  return changed;
}

bool Census::MatchNames(const std::vector<std::string>& patterns, std::set<int> fresh, Time now) {
  bool changed = false;
  const bool read_all = now >= renames_due_;
  if (read_all) renames_due_ = now + std::chrono::minutes(1);
  for (Thread& thread : threads_) {
    if (!read_all && !fresh.contains(thread.id) && !young_.contains(thread.id)) continue;
    std::string name = ReadFile(absl::StrFormat("/proc/%d/comm", thread.id), 4096).value_or("");
    if (!name.empty()) name.pop_back();
    const bool named = std::ranges::any_of(patterns, [&](const std::string& pattern) {
      return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
    });
    changed |= std::exchange(thread.named, named) != named;
  }
  young_ = std::move(fresh);
  return changed;
}

}  // namespace dra_cpu::threads
