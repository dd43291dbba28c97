#pragma once

#include <chrono>
#include <random>

namespace dra_cpu {

// Delays between retries. They double up to a limit, and each is drawn from the upper half of its
// range, so that nodes which failed together do not retry together.
class Backoff {
 public:
  Backoff(std::chrono::milliseconds first, std::chrono::milliseconds limit);

  std::chrono::milliseconds Next();
  void Reset() { current_ = first_; }

 private:
  std::chrono::milliseconds first_;
  std::chrono::milliseconds limit_;
  std::chrono::milliseconds current_;
  std::minstd_rand random_;
};

}  // namespace dra_cpu
