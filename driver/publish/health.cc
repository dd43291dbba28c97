#include "driver/publish/health.h"

#include <chrono>

#include "absl/strings/str_format.h"
#include "driver/model/device_name.h"

namespace dra_cpu::publish {

namespace {

DeviceProblems ProblemsOf(const status::NodeStatus& status) {
  DeviceProblems problems;
  if (status.snapshot == nullptr) return problems;
  const ledger::Snapshot& snapshot = *status.snapshot;
  for (const allocator::Group& group : snapshot.layout->allocator.groups()) {
    problems[model::DeviceName(group.id)];
  }
  std::map<allocator::GroupId, CpuSet> lost_by_group;
  for (const auto& [uid, lost] : snapshot.stranded) {
    for (const model::Grant& grant : snapshot.ledger.at(uid)->grants) {
      if (!grant.holding.cpus.Intersects(lost)) continue;
      lost_by_group[grant.holding.group] |= grant.holding.cpus & lost;
    }
  }
  for (const auto& [group, lost] : lost_by_group) {
    problems[model::DeviceName(group)] =
        absl::StrFormat("claimed CPUs %s are offline or can no longer be granted", lost.ToString());
  }
  return problems;
}

}  // namespace

void StreamHealth(const status::Feed& feed, const Clock& clock,
                  const std::function<bool(const DeviceProblems&)>& send,
                  const std::stop_token& stop) {
  constexpr std::chrono::seconds kRefresh(20);  // The kubelet waits 30.
  DeviceProblems sent;
  const auto differs = [&](const auto& status) { return ProblemsOf(*status) != sent; };
  do {
    feed.Await(clock, differs, clock.Now() + kRefresh, stop);
    sent = ProblemsOf(*feed.Get());
  } while (!stop.stop_requested() && send(sent));
}

}  // namespace dra_cpu::publish
