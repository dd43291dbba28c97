#include "driver/base/clock.h"

#include <algorithm>

#include "absl/time/time.h"

namespace dra_cpu {

std::string Timestamp(std::chrono::system_clock::time_point time) {
  return absl::FormatTime("%FT%TZ", absl::FromChrono(time), absl::UTCTimeZone());
}

void Signal::Notify() {
  const MutexLock lock(mutex_);
  ++count_;
  notified_.notify_all();
}

uint64_t Signal::count() {
  const MutexLock lock(mutex_);
  return count_;
}

void Signal::WaitPast(uint64_t seen, Duration longest) {
  const MutexLock lock(mutex_);
  if (count_ == seen) notified_.wait_for(mutex_, longest);
}

bool Clock::Await(Signal& changed, const std::function<bool()>& done, const std::stop_token& stop,
                  Time deadline) const {
  const std::stop_callback on_stop(stop, [&] { changed.Notify(); });
  while (true) {
    const uint64_t seen = changed.count();
    if (stop.stop_requested()) return false;
    if (done()) return true;
    const Time now = Now();
    if (now >= deadline) return false;
    changed.WaitPast(seen, std::min(deadline - now, Resolution()));
  }
}

bool Clock::Sleep(Duration duration, const std::stop_token& stop) const {
  Signal never;
  Await(never, [] { return false; }, stop, Now() + duration);
  return !stop.stop_requested();
}

}  // namespace dra_cpu
