#include "driver/publish/slices/publisher.h"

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

Publisher::Publisher(api::Client& client, const ledger::Writer& ledger, model::Board& board,
                     const Clock& clock, std::string node_name, bool node_allocatable_mapping)
    : client_(client),
      ledger_(ledger),
      board_(board),
      clock_(clock),
      reconciler_(client, std::move(node_name), node_allocatable_mapping),
      worker_("slices", clock) {
  board_.Set(model::Part::kSlices,
             {absl::UnavailableError("the ResourceSlices wait for the kubelet")});
}

Publisher::~Publisher() {
  worker_.Stop();
  watcher_ = {};
}

void Publisher::Start() {
  worker_.Post("start", {}, [this] {
    if (watcher_.joinable()) return kNever;
    board_.Set(model::Part::kSlices,
               {absl::UnavailableError("the ResourceSlices are not published yet")});
    watcher_ = StartThread("watch-slices", std::bind_front(&Publisher::WatchSlices, this));
    return kNever;
  });
}

void Publisher::Wake() {
  worker_.Post("write", kCoalescingDelay, [this] { return WriteSlices(); });
}

void Publisher::Deliver(std::function<void()> news) {
  worker_.Post(absl::StrFormat("news %020d", ++news_count_), {}, [this, news = std::move(news)] {
    news();
    Wake();
    return kNever;
  });
}

void Publisher::SetHealth(const absl::Status& health) {
  if (board_.Set(model::Part::kSlices, {health})) spdlog::error("{}", Message(health));
  if (!std::exchange(health_, health).ok() && health.ok())
    spdlog::info("the ResourceSlices are published");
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
    Deliver([this] {
      if (absl::IsFailedPrecondition(health_)) reconciler_.ServerMayHaveChanged();
    });
  };
  api::Follow(client_, reconciler_.collection(), {on_list, on_event, on_error, on_renewal}, clock_,
              stop);
}

absl::Status Publisher::Publish(const ledger::Snapshot& snapshot) {
  absl::Status status = reconciler_.Reconcile(snapshot);
  if (!absl::IsAborted(status) && !absl::IsNotFound(status)) return status;
  // Someone else wrote first, and the watch is behind or silently dead.
  ASSIGN_OR_RETURN(api::Listing listing, api::List(client_, reconciler_.collection()));
  reconciler_.Listed(std::move(listing.items));
  return reconciler_.Reconcile(snapshot);
}

Time Publisher::WriteSlices() {
  if (!listed_) return kNever;
  if (clock_.Now() < retry_at_) return retry_at_;
  const absl::Status status = Publish(*ledger_.snapshot());
  if (worker_.stop_token().stop_requested()) return kNever;
  if (status.ok() || absl::IsFailedPrecondition(status)) {
    SetHealth(status);
    backoff_.Reset();
    return kNever;
  }
  SetHealth(Within("cannot publish the ResourceSlices", status));
  return retry_at_ = clock_.Now() + backoff_.Next() + api::RetryAfter(status).value_or(0s);
}

}  // namespace dra_cpu::slices
