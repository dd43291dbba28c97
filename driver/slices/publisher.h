#pragma once

#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "driver/api/client.h"
#include "driver/base/clock.h"
#include "driver/base/mutex.h"
#include "driver/slices/reconciler.h"
#include "driver/state/layout.h"

namespace dra_cpu::slices {

// Keeps the node's ResourceSlices equal to the latest snapshot, from construction to destruction,
// whoever edits or deletes them and through any outage. Safe to share between threads.
class Publisher {
 public:
  Publisher(api::Client& client, const Clock& clock, std::string node_name,
            bool node_allocatable_mapping, std::shared_ptr<const state::Snapshot> snapshot);

  // Does not block. Snapshots that come close together are published in one write.
  void Update(std::shared_ptr<const state::Snapshot> snapshot);

  // Why the scheduler cannot use this node's slices; OK if it can.
  absl::Status health() const;

 private:
  using News = std::function<void()>;

  void WatchSlices(const std::stop_token& stop);
  void WriteSlices(const std::stop_token& stop);
  std::shared_ptr<const state::Snapshot> CatchUp();
  absl::Status Publish(const state::Snapshot& snapshot);
  void Deliver(News news);
  void SetHealth(const absl::Status& health);

  api::Client& client_;
  const Clock& clock_;

  // Only the writer's thread touches these. The watcher hands it news, so that what the server
  // says in replies and in events is applied in one order.
  Reconciler reconciler_;
  bool listed_ = false;

  Signal changed_;
  mutable Mutex mutex_;
  std::shared_ptr<const state::Snapshot> snapshot_ ABSL_GUARDED_BY(mutex_);
  std::vector<News> news_ ABSL_GUARDED_BY(mutex_);
  bool dirty_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Status health_ ABSL_GUARDED_BY(mutex_) =
      absl::UnavailableError("the ResourceSlices are not published yet");

  std::jthread writer_;
  std::jthread watcher_;
};

}  // namespace dra_cpu::slices
