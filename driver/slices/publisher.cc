#include "driver/slices/publisher.h"

#include <spdlog/spdlog.h>

#include <chrono>
#include <utility>

#include "driver/api/collection.h"
#include "driver/base/backoff.h"
#include "driver/base/status.h"

namespace dra_cpu::slices {
namespace {

using namespace std::chrono_literals;

// How long a change waits for others to share its write. It also bounds the rate of writes.
constexpr auto kCoalescingDelay = 50ms;

}  // namespace

Publisher::Publisher(api::Client& client, std::string node_name, bool node_allocatable_mapping,
                     std::shared_ptr<const state::Snapshot> snapshot)
    : client_(client),
      reconciler_(client, std::move(node_name), node_allocatable_mapping),
      snapshot_(std::move(snapshot)),
      writer_([this](const std::stop_token& stop) { WriteSlices(stop); }),
      watcher_([this](const std::stop_token& stop) { WatchSlices(stop); }) {}

void Publisher::Update(std::shared_ptr<const state::Snapshot> snapshot) {
  const std::lock_guard lock(mutex_);
  snapshot_ = std::move(snapshot);
  if (!std::exchange(dirty_, true)) changed_.notify_one();
}

absl::Status Publisher::health() const {
  const std::lock_guard lock(mutex_);
  return health_;
}

void Publisher::Deliver(News news) {
  const std::lock_guard lock(mutex_);
  news_.push_back(std::move(news));
  dirty_ = true;
  changed_.notify_one();
}

void Publisher::SetHealth(const absl::Status& health) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(health_, health) == health) return;
  if (health.ok()) {
    spdlog::info("the ResourceSlices are published");
  } else {
    spdlog::error("{}", Message(health));
  }
}

void Publisher::WatchSlices(const std::stop_token& stop) {
  const auto on_list = [this, &stop](std::vector<Json> slices) {
    Deliver([this, slices = std::move(slices)]() mutable {
      reconciler_.Listed(std::move(slices));
      listed_ = true;
    });
    // The watch misses nothing by starting later, and its handshake would slow the first writes.
    SleepFor(kCoalescingDelay, stop);
  };
  const auto on_event = [this](std::string_view type, const Json& slice) {
    Deliver([this, type = std::string(type), slice] { reconciler_.Watched(type, slice); });
  };
  const auto on_error = [this](const absl::Status& error) {
    Deliver([this, error] {
      if (absl::IsUnavailable(error)) reconciler_.ServerMayHaveChanged();
      const absl::Status described = Within("cannot watch the ResourceSlices", error);
      if (listed_) {
        spdlog::warn("{}", Message(described));
      } else {
        SetHealth(described);
      }
    });
  };
  // Servers behind a load balancer restart without an error, so a missing gate is tried again.
  const auto on_renewal = [this] {
    if (absl::IsFailedPrecondition(health()))
      Deliver([this] { reconciler_.ServerMayHaveChanged(); });
  };
  api::Follow(client_, reconciler_.collection(), {on_list, on_event, on_error, on_renewal}, stop);
}

absl::Status Publisher::Publish(const state::Snapshot& snapshot) {
  absl::Status status = reconciler_.Reconcile(snapshot);
  if (!absl::IsAborted(status) && !absl::IsNotFound(status)) return status;
  // Someone else wrote first, and the watch is behind or silently dead.
  ASSIGN_OR_RETURN(api::Listing listing, api::List(client_, reconciler_.collection()));
  reconciler_.Listed(std::move(listing.items));
  return reconciler_.Reconcile(snapshot);
}

void Publisher::WriteSlices(const std::stop_token& stop) {
  Backoff backoff(200ms, 10s);
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return dirty_; }) && !stop.stop_requested()) {
    if (listed_) changed_.wait_for(lock, stop, kCoalescingDelay, [] { return false; });
    dirty_ = false;
    const std::shared_ptr<const state::Snapshot> snapshot = snapshot_;
    const std::vector<News> all_news = std::exchange(news_, {});
    lock.unlock();

    for (const News& news : all_news) news();
    bool retry = false;
    if (listed_) {
      const absl::Status status = Publish(*snapshot);
      retry = !status.ok() && !absl::IsFailedPrecondition(status);
      if (stop.stop_requested()) return;
      SetHealth(retry ? Within("cannot publish the ResourceSlices", status) : status);
      if (retry) SleepFor(backoff.Next() + api::RetryAfter(status).value_or(0s), stop);
    }
    if (!retry) backoff.Reset();

    lock.lock();
    dirty_ |= retry;
  }
}

}  // namespace dra_cpu::slices
