#include "driver/runtime/auditor.h"

#include <spdlog/spdlog.h>

#include <chrono>
#include <utility>

#include "driver/base/backoff.h"
#include "driver/base/status.h"
#include "driver/runtime/cgroup.h"

namespace dra_cpu::runtime {
namespace {

constexpr std::chrono::milliseconds kAuditInterval(50);
constexpr std::chrono::milliseconds kIntervalAfterDiskError(500);

// A runtime applies a long list one by one, so an update has failed only when none is landing.
constexpr int kMaxIdleRounds = 10;

}  // namespace

Auditor::Auditor(ContainerTable& table, const LiveFiles& live_files,
                 std::filesystem::path host_root, std::function<void()> on_failed_update)
    : table_(table),
      live_files_(live_files),
      host_root_(std::move(host_root)),
      on_failed_update_(std::move(on_failed_update)) {}

void Auditor::Run(const std::stop_token& stop) {
  bool failing = false;
  while (true) {
    const ContainerTable::Chores chores = table_.AwaitChores(stop);
    if (!SleepFor(failing ? kIntervalAfterDiskError : kAuditInterval, stop)) return;
    absl::Status status = Audit(chores.checks);
    if (chores.sweep) {
      status.Update(live_files_.KeepOnly([this] { return table_.IdsWithLiveFiles(); }));
    }
    if (!status.ok() && !failing) {
      spdlog::warn("the files under /run/dra-cpu are out of date: {}", Message(status));
    }
    failing = !status.ok();
  }
}

absl::Status Auditor::Audit(const std::vector<ContainerTable::Check>& checks) {
  absl::Status status;
  std::vector<std::pair<const ContainerTable::Check*, CpuSet>> outstanding;
  bool progressed = false;
  for (const ContainerTable::Check& check : checks) {
    const absl::StatusOr<CpuSet> actual = ReadCgroupCpus(host_root_, check.cgroups_path);
    if (actual.ok() && *actual != *check.assignment.resources.cpus) {
      outstanding.emplace_back(&check, *actual);
      continue;
    }
    const absl::Status written =
        check.publish ? live_files_.Write(check.id, check.assignment.split) : absl::OkStatus();
    status.Update(written);
    if (!written.ok()) continue;
    table_.Confirm(check);
    progressed = true;
  }

  idle_rounds_ = progressed || outstanding.empty() ? 0 : idle_rounds_ + 1;
  if (idle_rounds_ < kMaxIdleRounds) return status;
  idle_rounds_ = 0;
  for (const auto& [check, actual] : outstanding) {
    if (!table_.Refute(*check, actual)) continue;
    spdlog::warn(
        "the runtime does not move container {} to CPUs {}; see its log, and check that the "
        "parents of cgroup {} have those CPUs",
        check->id, check->assignment.resources.cpus->ToString(), check->cgroups_path);
  }
  on_failed_update_();
  return status;
}

}  // namespace dra_cpu::runtime
