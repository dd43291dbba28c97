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

Publisher::Publisher(api::Client& client, const Clock& clock, std::string node_name,
                     bool node_allocatable_mapping, std::shared_ptr<const state::Snapshot> snapshot)
    : client_(client),
      clock_(clock),
      reconciler_(client, std::move(node_name), node_allocatable_mapping),
      snapshot_(std::move(snapshot)),
      writer_([this](const std::stop_token& stop) { WriteSlices(stop); }),
      watcher_([this](const std::stop_token& stop) { WatchSlices(stop); }) {}

void Publisher::Update(std::shared_ptr<const state::Snapshot> snapshot) {
  const MutexLock lock(mutex_);
  snapshot_ = std::move(snapshot);
  dirty_ = true;
  changed_.Notify();
}

absl::Status Publisher::health() const {
  const MutexLock lock(mutex_);
  return health_;
}

void Publisher::Deliver(News news) {
  const MutexLock lock(mutex_);
  news_.push_back(std::move(news));
  dirty_ = true;
  changed_.Notify();
}

void Publisher::SetHealth(const absl::Status& health) {
  const MutexLock lock(mutex_);
  if (std::exchange(health_, health) == health) return;
  if (health.ok()) {
    spdlog::info("the ResourceSlices are published");
  } else {
    spdlog::error("{}", Message(health));
  }
}

void Publisher::WatchSlices(const std::stop_token& stop) {
  const auto on_list = [this](std::vector<Json> slices) {
    Deliver([this, slices = std::move(slices)]() mutable {
      reconciler_.Listed(std::move(slices));
      listed_ = true;
    });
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
  api::Follow(client_, reconciler_.collection(), {on_list, on_event, on_error, on_renewal}, clock_,
              stop);
}

absl::Status Publisher::Publish(const state::Snapshot& snapshot) {
  absl::Status status = reconciler_.Reconcile(snapshot);
  if (!absl::IsAborted(status) && !absl::IsNotFound(status)) return status;
  // Someone else wrote first, and the watch is behind or silently dead.
  ASSIGN_OR_RETURN(api::Listing listing, api::List(client_, reconciler_.collection()));
  reconciler_.Listed(std::move(listing.items));
  return reconciler_.Reconcile(snapshot);
}

// Applies the news so far, and returns the latest snapshot.
std::shared_ptr<const state::Snapshot> Publisher::CatchUp() {
  std::shared_ptr<const state::Snapshot> snapshot;
  std::vector<News> all_news;
  {
    const MutexLock lock(mutex_);
    dirty_ = false;
    snapshot = snapshot_;
    all_news.swap(news_);
  }
  for (const News& news : all_news) news();
  return snapshot;
}

void Publisher::WriteSlices(const std::stop_token& stop) {
  Backoff backoff(200ms, 10s);
  bool retry = false;
  const auto due = [&] {
    const MutexLock lock(mutex_);
    return dirty_ || retry;
  };
  while (clock_.Await(changed_, due, stop)) {
    if (listed_) clock_.Sleep(kCoalescingDelay, stop);
    const std::shared_ptr<const state::Snapshot> snapshot = CatchUp();
    if (!listed_) continue;
    const absl::Status status = Publish(*snapshot);
    retry = !status.ok() && !absl::IsFailedPrecondition(status);
    if (stop.stop_requested()) return;
    SetHealth(retry ? Within("cannot publish the ResourceSlices", status) : status);
    if (retry) {
      clock_.Sleep(backoff.Next() + api::RetryAfter(status).value_or(0s), stop);
    } else {
      backoff.Reset();
    }
  }
}

}  // namespace dra_cpu::slices
