#pragma once

#include <optional>
#include <string>
#include <thread>

#include "driver/api/client.h"
#include "driver/base/latest.h"
#include "driver/model/board.h"
#include "driver/model/pod.h"

namespace dra_cpu::api {

// Follows the kubelet's `Killing` Events, the only sign of a stop that is not a pod's end. Events
// cannot be selected by node, so it follows them only from Kills() to Pause(). One call at a time.
class KillWatch {
 public:
  KillWatch(Client& client, model::Board& board, const Clock& clock, std::string node_name)
      : client_(client), board_(board), clock_(clock), node_name_(std::move(node_name)) {}

  // Those of this node. After a pause it waits for the server's answer, for up to `patience`.
  model::Kills Kills(Duration patience, const std::stop_token& stop);

  void Pause() { thread_.request_stop(); }

 private:
  void Run(const std::stop_token& paused);

  Client& client_;
  model::Board& board_;
  const Clock& clock_;
  const std::string node_name_;

  Time since_;
  Latest<std::optional<model::Kills>> kills_;  // Unset until the server answers.
  std::jthread thread_;
};

}  // namespace dra_cpu::api
