#include "driver/claims/outbox.h"

#include <spdlog/spdlog.h>

#include <chrono>

#include "driver/api/client.h"
#include "driver/base/backoff.h"
#include "driver/base/status.h"

namespace dra_cpu::claims {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMaxWaitingWrites = 10000;

bool WorthRetrying(const absl::Status& error) {
  return absl::IsUnavailable(error) || absl::IsAborted(error) || absl::IsResourceExhausted(error) ||
         absl::IsUnauthenticated(error);
}

}  // namespace

Outbox::Outbox() : thread_([this](const std::stop_token& stop) { Run(stop); }) {}

void Outbox::Post(std::string description, Write write) {
  const std::lock_guard lock(mutex_);
  if (waiting_.size() >= kMaxWaitingWrites && !waiting_.contains(description)) {
    spdlog::warn("dropping {}: too many writes wait for the API server", description);
    return;
  }
  if (waiting_.empty()) posted_.notify_one();
  waiting_[std::move(description)] = std::move(write);
  ++post_count_;
}

// In a burst of pods the API server has better things to do, and many writes become moot.
void Outbox::AwaitLull(std::unique_lock<std::mutex>& lock, const std::stop_token& stop) {
  const auto deadline = std::chrono::steady_clock::now() + 1s;
  uint64_t seen = 0;
  while (seen != post_count_ && std::chrono::steady_clock::now() < deadline) {
    seen = post_count_;
    posted_.wait_for(lock, stop, 100ms, [] { return false; });
  }
}

void Outbox::Run(const std::stop_token& stop) {
  Backoff backoff(100ms, 10s);
  std::unique_lock lock(mutex_);
  while (posted_.wait(lock, stop, [&] { return !waiting_.empty(); }) && !stop.stop_requested()) {
    AwaitLull(lock, stop);
    // One pass in order, so that a write that keeps failing does not hold up the others.
    for (auto next = waiting_.begin(); next != waiting_.end() && !stop.stop_requested();) {
      auto entry = waiting_.extract(next);
      const std::string description = entry.key();
      lock.unlock();
      const absl::Status status = entry.mapped()();
      if (WorthRetrying(status)) {
        spdlog::debug("will retry {}: {}", description, Message(status));
        SleepFor(backoff.Next() + api::RetryAfter(status).value_or(0s), stop);
      } else {
        if (!status.ok()) spdlog::warn("cannot write {}: {}", description, Message(status));
        backoff.Reset();
      }
      lock.lock();
      if (WorthRetrying(status)) waiting_.insert(std::move(entry));  // Unless a newer one is there.
      next = waiting_.upper_bound(description);
    }
  }
}

}  // namespace dra_cpu::claims
