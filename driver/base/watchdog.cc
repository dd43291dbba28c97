#include "driver/base/watchdog.h"

#include <unistd.h>

#include <algorithm>
#include <iterator>

#include "absl/strings/str_format.h"
#include "driver/base/disk.h"

namespace dra_cpu {
namespace {

bool WaitsInKernel(pid_t thread) {
  constexpr size_t kMaxBytes = size_t{1} << 20;
  const std::string status =
      ReadFile(absl::StrFormat("/proc/self/task/%d/status", thread), kMaxBytes).value_or("");
  return status.find("\nState:\tD") != std::string::npos;
}

}  // namespace

Watchdog::Scope::Scope(Watchdog& watchdog, std::string_view task, Fails fails)
    : watchdog_(watchdog) {
  const MutexLock lock(watchdog_.mutex_);
  work_ = watchdog_.running_.insert(watchdog_.running_.end(),
                                    {task, fails, watchdog_.clock_.Now(), gettid()});
}

Watchdog::Scope::~Scope() {
  const MutexLock lock(watchdog_.mutex_);
  watchdog_.running_.erase(work_);
}

absl::Status Watchdog::Progress(std::string_view task) const {
  return FirstHang([&](const Work& work) { return task.empty() || work.task == task; });
}

absl::Status Watchdog::Liveness() const {
  return FirstHang([](const Work& work) {
    return work.fails == Fails::kLiveness && !WaitsInKernel(work.thread);
  });
}

absl::Status Watchdog::FirstHang(const std::function<bool(const Work&)>& counts) const {
  const Time now = clock_.Now();
  std::list<Work> running;
  {
    const MutexLock lock(mutex_);
    running = running_;
  }
  for (const Work& work : running) {
    if (now - work.since < kHungAfter || !counts(work)) continue;
    return absl::UnavailableError(absl::StrFormat(
        "%s has hung for %d s; %s", work.task, (now - work.since) / std::chrono::seconds(1),
        WaitsInKernel(work.thread)
            ? "it waits inside the kernel, so check the node's disks and dmesg"
        : work.fails == Fails::kLiveness ? "if that lasts, the liveness probe restarts the daemon"
                                         : "if that lasts, restart the daemon"));
  }
  return absl::OkStatus();
}

}  // namespace dra_cpu
