#pragma once

#include <functional>
#include <string>
#include <thread>

#include "driver/base/backoff.h"
#include "driver/base/worker.h"
#include "driver/ledger/writer.h"
#include "driver/model/board.h"
#include "driver/publish/slices/reconciler.h"

namespace dra_cpu::slices {

// Keeps the node's ResourceSlices equal to the ledger, whoever edits or deletes them and through
// any outage. The board hears why the scheduler cannot use them. Safe to share between threads, and
// no method blocks.
class Publisher {
 public:
  Publisher(api::Client& client, const ledger::Writer& ledger, model::Board& board,
            const Clock& clock, std::string node_name, bool node_allocatable_mapping);
  ~Publisher();

  // Nothing is published before this. It may be called again.
  void Start();

  // The ledger has changed. Changes that come close together are published in one write.
  void Wake();

 private:
  void WatchSlices(const std::stop_token& stop);
  void Deliver(std::function<void()> news);
  Time WriteSlices();
  absl::Status Publish(const ledger::Snapshot& snapshot);
  void SetHealth(const absl::Status& health);

  api::Client& client_;
  const ledger::Writer& ledger_;
  model::Board& board_;
  const Clock& clock_;
  uint64_t news_count_ = 0;  // The watcher's.

  // Only the worker touches these. The watcher hands it news, so that what the server says in
  // replies and in events is applied in one order.
  Reconciler reconciler_;
  bool listed_ = false;
  absl::Status health_ = absl::UnknownError("");
  Backoff backoff_{std::chrono::milliseconds(200), std::chrono::seconds(10)};
  Time retry_at_;
  std::jthread watcher_;

  Worker worker_;
};

}  // namespace dra_cpu::slices
