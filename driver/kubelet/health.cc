#include "driver/kubelet/health.h"

#include <chrono>

#include "absl/strings/str_format.h"
#include "driver/state/device_name.h"

namespace dra_cpu::kubelet {

DeviceProblems ProblemsOf(const state::Snapshot& snapshot) {
  DeviceProblems problems;
  for (const allocator::Group& group : snapshot.layout->allocator.groups()) {
    problems[state::DeviceName(group.id)];
  }
  std::map<allocator::GroupId, CpuSet> lost_by_group;
  for (const auto& [uid, lost] : snapshot.stranded) {
    for (const state::Grant& grant : snapshot.ledger.at(uid)->grants) {
      if (!grant.holding.cpus.Intersects(lost)) continue;
      lost_by_group[grant.holding.group] |= grant.holding.cpus & lost;
    }
  }
  for (const auto& [group, lost] : lost_by_group) {
    problems[state::DeviceName(group)] =
        absl::StrFormat("claimed CPUs %s are offline or can no longer be granted", lost.ToString());
  }
  return problems;
}

void HealthFeed::Set(DeviceProblems problems) {
  const std::lock_guard lock(mutex_);
  if (problems == problems_) return;
  problems_ = std::move(problems);
  changed_.notify_all();
}

void HealthFeed::Stream(const std::function<bool(const DeviceProblems&)>& send) {
  constexpr std::chrono::seconds kRefresh(20);  // The kubelet waits 30.
  std::unique_lock lock(mutex_);
  while (!closed_) {
    const DeviceProblems sent = problems_;
    lock.unlock();
    if (!send(sent)) return;
    lock.lock();
    changed_.wait_for(lock, kRefresh, [&] { return closed_ || problems_ != sent; });
  }
}

void HealthFeed::Close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  changed_.notify_all();
}

}  // namespace dra_cpu::kubelet
