#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <thread>

#include "driver/api/client.h"
#include "driver/base/clock.h"
#include "driver/base/latest.h"
#include "driver/base/mutex.h"
#include "driver/model/board.h"
#include "driver/model/pod.h"

namespace dra_cpu::api {

std::string PodsOfNodePath(const std::string& node_name);

// Follows the pods of one node, from construction to destruction. The daemon works without them,
// less exactly. Safe to share between threads.
class PodWatch {
 public:
  using Listener = std::function<void(std::shared_ptr<const model::Pods>)>;

  PodWatch(Client& client, model::Board& board, const Clock& clock, const std::string& node_name);

  // `listener` hears of the pods now and at each change, until it is replaced. It must not block.
  void SetListener(Listener listener);

  // The pods as last known. In its first seconds Await() waits for the server's first answer.
  std::shared_ptr<const model::Pods> known() const;
  std::shared_ptr<const model::Pods> Await(const std::stop_token& stop);

  // Whether the pods are current.
  bool follows() const { return follows_.Get() == true; }

 private:
  void Run(Client& client, const std::string& path, const std::stop_token& stop);
  void Publish(const model::Pods& pods);
  void SetStatus(const absl::Status& status);

  model::Board& board_;
  const Clock& clock_;
  const Time first_answer_due_;
  Latest<std::optional<bool>> follows_;  // Unset before the server's first answer.
  mutable Mutex mutex_;
  std::shared_ptr<const model::Pods> pods_ ABSL_GUARDED_BY(mutex_);
  Listener listener_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace dra_cpu::api
