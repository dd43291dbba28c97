#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <thread>

#include "driver/api/client.h"
#include "driver/base/clock.h"
#include "driver/base/mutex.h"
#include "driver/state/pod.h"

namespace dra_cpu::claims {

inline constexpr char kPodsPath[] = "/api/v1/pods";

std::string PodsOfNodePath(const std::string& node_name);

// Follows the pods of one node, from construction to destruction. The daemon works without them,
// less exactly. Safe to share between threads.
class PodWatch {
 public:
  using Listener = std::function<void(std::shared_ptr<const state::Pods>)>;

  PodWatch(api::Client& client, const Clock& clock, const std::string& node_name);

  // `listener` hears of the pods now and at each change, until it is replaced. It must not block.
  void SetListener(Listener listener);

  // The pods as last known. In its first seconds Await() waits for the server's first answer.
  std::shared_ptr<const state::Pods> known() const;
  std::shared_ptr<const state::Pods> Await(const std::stop_token& stop);

  // Why the pods cannot be followed, with the fix; OK if they can.
  absl::Status status() const;

 private:
  void Run(api::Client& client, const std::string& path, const std::stop_token& stop);
  void Publish(const state::Pods& pods);
  void SetStatus(const absl::Status& status);

  const Clock& clock_;
  const Time first_answer_due_;
  Signal answered_;
  mutable Mutex mutex_;
  std::shared_ptr<const state::Pods> pods_ ABSL_GUARDED_BY(mutex_);
  std::optional<absl::Status> status_ ABSL_GUARDED_BY(mutex_);
  Listener listener_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace dra_cpu::claims
