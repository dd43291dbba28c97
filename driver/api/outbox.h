#pragma once

#include <functional>
#include <string>

#include "absl/status/status.h"
#include "driver/base/worker.h"

namespace dra_cpu::api {

// The worker for API calls that nobody waits for.
class Outbox : public Worker {
 public:
  explicit Outbox(const Clock& clock) : Worker("outbox", clock), clock_(clock) {}

  // Queues `write`, in place of a waiting one with the same description, such as "status of claim
  // default/db". It is retried through an outage, and holds up no other write meanwhile. If very
  // many are waiting already, it is dropped with a warning.
  void Write(const std::string& description, std::function<absl::Status()> write);

 private:
  const Clock& clock_;
};

}  // namespace dra_cpu::api
