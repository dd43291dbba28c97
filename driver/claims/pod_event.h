#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>

#include "driver/api/client.h"
#include "driver/base/clock.h"
#include "driver/base/mutex.h"
#include "driver/claims/outbox.h"
#include "driver/state/ledger.h"

namespace dra_cpu::claims {

enum class Severity { kNormal, kWarning };

struct PodEvent {
  state::ObjectRef pod;
  Severity severity = Severity::kWarning;
  std::string reason;
  std::string message;
  std::map<std::string, std::string> labels;
};

// Writes Events through the outbox, which must stop before this goes. One that repeats raises the
// count of the first. Record() is safe from any thread, and does not block.
class EventRecorder {
 public:
  EventRecorder(std::string node_name, api::Client& client, Outbox& outbox, const Clock& clock)
      : node_name_(std::move(node_name)), client_(client), outbox_(outbox), clock_(clock) {}

  void Record(PodEvent event);

 private:
  struct Series {
    PodEvent event;
    std::chrono::system_clock::time_point first;
    std::chrono::system_clock::time_point last;
    int count = 0;
    std::string name;  // Of its object, once there is one.
  };

  absl::Status Write(uint64_t number);
  Json ObjectOf(const Series& series) const;

  const std::string node_name_;
  api::Client& client_;
  Outbox& outbox_;
  const Clock& clock_;
  Mutex mutex_;
  std::map<uint64_t, Series> recent_ ABSL_GUARDED_BY(mutex_);  // By number, which gives the order.
  uint64_t series_count_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace dra_cpu::claims
