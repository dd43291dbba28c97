#include "driver/api/outbox.h"

#include <spdlog/spdlog.h>

#include "driver/api/client.h"
#include "driver/base/backoff.h"
#include "driver/base/status.h"

namespace dra_cpu::api {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMaxWaitingWrites = 10000;

// Writes that follow each other closely, such as a grant and its move, become one.
constexpr auto kGatheringDelay = 100ms;

bool WorthRetrying(const absl::Status& error) {
  return absl::IsUnavailable(error) || absl::IsAborted(error) || absl::IsResourceExhausted(error) ||
         absl::IsUnauthenticated(error);
}

}  // namespace

void Outbox::Write(const std::string& description, std::function<absl::Status()> write) {
  if (waiting() >= kMaxWaitingWrites) {
    spdlog::warn("dropping {}: too many writes wait for the API server", description);
    return;
  }
  Post(description, kGatheringDelay,
       [&clock = clock_, description, write = std::move(write),
        backoff = Backoff(200ms, 10s)]() mutable -> Time {
         const absl::Status status = write();
         if (WorthRetrying(status)) {
           spdlog::debug("will retry {}: {}", description, Message(status));
           return clock.Now() + backoff.Next() + RetryAfter(status).value_or(0s);
         }
         if (!status.ok()) spdlog::warn("cannot write {}: {}", description, Message(status));
         return kNever;
       });
}

}  // namespace dra_cpu::api
