#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "absl/status/status.h"

namespace dra_cpu::claims {

// Writes to the API server that nobody waits for. One thread sends them, and retries through an
// outage. Post() is safe from any thread, and does not block.
class Outbox {
 public:
  using Write = std::function<absl::Status()>;

  Outbox();

  // Queues `write`, in place of a waiting one with the same description, such as "status of claim
  // default/db". If very many are waiting already, it is dropped with a warning.
  void Post(std::string description, Write write);

  // Waits for the write in progress, and sends no more.
  void Stop() { thread_ = {}; }

 private:
  void Run(const std::stop_token& stop);
  void AwaitLull(std::unique_lock<std::mutex>& lock, const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any posted_;
  std::map<std::string, Write> waiting_;
  uint64_t post_count_ = 0;
  std::jthread thread_;
};

}  // namespace dra_cpu::claims
