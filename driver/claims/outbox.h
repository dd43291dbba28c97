#pragma once

#include <functional>
#include <map>
#include <string>
#include <thread>

#include "absl/status/status.h"
#include "driver/base/backoff.h"
#include "driver/base/clock.h"
#include "driver/base/mutex.h"

namespace dra_cpu::claims {

// Writes to the API server that nobody waits for. One thread sends them, and retries through an
// outage. Post() is safe from any thread, and does not block.
class Outbox {
 public:
  using Write = std::function<absl::Status()>;

  explicit Outbox(const Clock& clock);

  // Queues `write`, in place of a waiting one with the same description, such as "status of claim
  // default/db". If very many are waiting already, it is dropped with a warning.
  void Post(std::string description, Write write);

  // Waits for the write in progress, and sends no more.
  void Stop() { thread_ = {}; }

 private:
  using Writes = std::map<std::string, Write>;

  void Run(const std::stop_token& stop);
  void SendAll(Backoff& backoff, const std::stop_token& stop);
  Writes::node_type TakeAfter(const std::string& description);

  const Clock& clock_;
  Signal posted_;
  Mutex mutex_;
  Writes waiting_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace dra_cpu::claims
