#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "driver/api/client.h"
#include "driver/slices/reconciler.h"
#include "driver/state/layout.h"

namespace dra_cpu::slices {

// Keeps the node's ResourceSlices equal to the latest snapshot, from construction to destruction,
// whoever edits or deletes them and through any outage. Safe to share between threads.
class Publisher {
 public:
  Publisher(api::Client& client, std::string node_name, bool node_allocatable_mapping,
            std::shared_ptr<const state::Snapshot> snapshot);

  // Does not block. Snapshots that come close together are published in one write.
  void Update(std::shared_ptr<const state::Snapshot> snapshot);

  // Why the scheduler cannot use this node's slices; OK if it can.
  absl::Status health() const;

 private:
  using News = std::function<void()>;

  void WatchSlices(const std::stop_token& stop);
  void WriteSlices(const std::stop_token& stop);
  absl::Status Publish(const state::Snapshot& snapshot);
  void Deliver(News news);
  void SetHealth(const absl::Status& health);

  api::Client& client_;

  // Only the writer's thread touches these. The watcher hands it news, so that what the server
  // says in replies and in events is applied in one order.
  Reconciler reconciler_;
  bool listed_ = false;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::shared_ptr<const state::Snapshot> snapshot_;
  std::vector<News> news_;
  bool dirty_ = false;
  absl::Status health_ = absl::UnavailableError("the ResourceSlices are not published yet");

  std::jthread writer_;
  std::jthread watcher_;
};

}  // namespace dra_cpu::slices
