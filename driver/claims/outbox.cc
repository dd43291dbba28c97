#include "driver/claims/outbox.h"

#include <spdlog/spdlog.h>

#include <chrono>

#include "driver/api/client.h"
#include "driver/base/status.h"

namespace dra_cpu::claims {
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

Outbox::Outbox(const Clock& clock) : clock_(clock), thread_(std::bind_front(&Outbox::Run, this)) {}

void Outbox::Post(std::string description, Write write) {
  const MutexLock lock(mutex_);
  if (waiting_.size() >= kMaxWaitingWrites && !waiting_.contains(description)) {
    spdlog::warn("dropping {}: too many writes wait for the API server", description);
    return;
  }
  waiting_[std::move(description)] = std::move(write);
  posted_.Notify();
}

void Outbox::Run(const std::stop_token& stop) {
  Backoff backoff(100ms, 10s);
  const auto any_waiting = [this] {
    const MutexLock lock(mutex_);
    return !waiting_.empty();
  };
  while (clock_.Await(posted_, any_waiting, stop) && clock_.Sleep(kGatheringDelay, stop)) {
    SendAll(backoff, stop);
  }
}

// One pass in order, so that a write that keeps failing does not hold up the others.
void Outbox::SendAll(Backoff& backoff, const std::stop_token& stop) {
  std::string description;
  while (Writes::node_type entry = TakeAfter(description)) {
    if (stop.stop_requested()) return;
    description = entry.key();
    const absl::Status status = entry.mapped()();
    if (!WorthRetrying(status)) {
      if (!status.ok()) spdlog::warn("cannot write {}: {}", description, Message(status));
      backoff.Reset();
      continue;
    }
    spdlog::debug("will retry {}: {}", description, Message(status));
    clock_.Sleep(backoff.Next() + api::RetryAfter(status).value_or(0s), stop);
    const MutexLock lock(mutex_);
    waiting_.insert(std::move(entry));  // Unless a newer one is there.
  }
}

Outbox::Writes::node_type Outbox::TakeAfter(const std::string& description) {
  const MutexLock lock(mutex_);
  const auto next = waiting_.upper_bound(description);
  return next == waiting_.end() ? Writes::node_type() : waiting_.extract(next);
}

}  // namespace dra_cpu::claims
