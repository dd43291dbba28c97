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
  const MutexLock lock(mutex_);
  problems_ = std::move(problems);
  changed_.Notify();
}

void HealthFeed::Stream(const std::function<bool(const DeviceProblems&)>& send,
                        const std::stop_token& stop) {
  constexpr std::chrono::seconds kRefresh(20);  // The kubelet waits 30.
  while (!stop.stop_requested()) {
    const DeviceProblems sent = Current();
    if (!send(sent)) return;
    clock_.Await(changed_, [&] { return Current() != sent; }, stop, clock_.Now() + kRefresh);
  }
}

DeviceProblems HealthFeed::Current() {
  const MutexLock lock(mutex_);
  return problems_;
}

}  // namespace dra_cpu::kubelet
