#include "driver/base/backoff.h"

#include <algorithm>
#include <cstdint>

namespace dra_cpu {

Backoff::Backoff(std::chrono::milliseconds first, std::chrono::milliseconds limit)
    : first_(first), limit_(limit), current_(first), random_(std::random_device()()) {}

std::chrono::milliseconds Backoff::Next() {
  std::uniform_int_distribution<int64_t> delay(current_.count() / 2, current_.count());
  current_ = std::min(current_ * 2, limit_);
  return std::chrono::milliseconds(delay(random_));
}

}  // namespace dra_cpu
