#include "driver/base/backoff.h"

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace dra_cpu {

Backoff::Backoff(std::chrono::milliseconds first, std::chrono::milliseconds limit)
    : first_(first), limit_(limit), current_(first), random_(std::random_device()()) {}

std::chrono::milliseconds Backoff::Next() {
  std::uniform_int_distribution<int64_t> delay(current_.count() / 2, current_.count());
  current_ = std::min(current_ * 2, limit_);
  return std::chrono::milliseconds(delay(random_));
}

bool SleepFor(std::chrono::milliseconds duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace dra_cpu
