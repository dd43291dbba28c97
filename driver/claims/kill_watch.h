#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <thread>

#include "absl/status/status.h"
#include "driver/api/client.h"
#include "driver/base/clock.h"
#include "driver/base/mutex.h"
#include "driver/state/pod.h"

namespace dra_cpu::claims {

// Follows the kubelet's `Killing` Events, the only sign of a stop that is not a pod's end. Events
// cannot be selected by node, so it follows them only from Kills() to Pause(). Safe to share
// between threads.
class KillWatch {
 public:
  KillWatch(api::Client& client, const Clock& clock, std::string node_name);

  // Those of this node. After a pause it waits for the server's answer, for up to `patience`.
  state::Kills Kills(Duration patience, const std::stop_token& stop);

  void Pause();  // Does not block.

  // Why the Events could not be read the last time, with the fix; or OK.
  absl::Status status() const;

 private:
  void Run(const std::stop_token& stop);
  void Follow(const std::stop_token& paused);

  api::Client& client_;
  const Clock& clock_;
  const std::string node_name_;

  Signal changed_;
  mutable Mutex mutex_;
  std::optional<std::stop_source> following_ ABSL_GUARDED_BY(mutex_);  // Unset while paused.
  Time since_ ABSL_GUARDED_BY(mutex_);
  bool answered_ ABSL_GUARDED_BY(mutex_) = false;
  state::Kills kills_ ABSL_GUARDED_BY(mutex_);
  absl::Status status_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace dra_cpu::claims
