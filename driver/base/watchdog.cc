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

Watchdog::Scope::Scope(Watchdog& watchdog, std::string_view task) : watchdog_(watchdog) {
  const MutexLock lock(watchdog_.mutex_);
  work_ =
      watchdog_.running_.insert(watchdog_.running_.end(), {task, watchdog_.clock_.Now(), gettid()});
}

Watchdog::Scope::~Scope() {
  const MutexLock lock(watchdog_.mutex_);
  watchdog_.running_.erase(work_);
}

absl::Status Watchdog::Progress(std::string_view task) const {
  for (const Work& work : Hung()) {
    if (task.empty() || work.task == task) return Describe(work);
  }
  return absl::OkStatus();
}

absl::Status Watchdog::Liveness() const {
  const std::vector<Work> hung = Hung();
  if (hung.empty() || std::ranges::any_of(hung, WaitsInKernel, &Work::thread)) {
    return absl::OkStatus();
  }
  return Describe(hung.front());
}

std::vector<Watchdog::Work> Watchdog::Hung() const {
  const Time limit = clock_.Now() - kHungAfter;
  std::vector<Work> hung;
  const MutexLock lock(mutex_);
  std::ranges::copy_if(running_, std::back_inserter(hung),
                       [&](const Work& work) { return work.since <= limit; });
  return hung;
}

absl::Status Watchdog::Describe(const Work& work) const {
  return absl::UnavailableError(absl::StrFormat(
      "%s has hung for %d s; %s", work.task, (clock_.Now() - work.since) / std::chrono::seconds(1),
      WaitsInKernel(work.thread) ? "it waits inside the kernel, so check the node's disks and dmesg"
                                 : "if that lasts, the liveness probe restarts the daemon"));
}

}  // namespace dra_cpu
