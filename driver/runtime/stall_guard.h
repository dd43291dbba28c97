#pragma once

#include <stop_token>
#include <string>

#include "absl/status/status.h"
#include "driver/api/kill_watch.h"
#include "driver/api/pod_watch.h"
#include "driver/plan/graceful_stops.h"
#include "driver/runtime/cri/client.h"

namespace dra_cpu::runtime {

// Says whether registering with NRI now would stall the node, from all that the API server and the
// runtime show. What cannot be read holds nothing up. One call at a time.
class StallGuard {
 public:
  StallGuard(api::Client& client, api::PodWatch& pods, model::Board& board, const Clock& clock,
             std::string node_name)
      : pods_(pods), clock_(clock), kills_(client, board, clock, std::move(node_name)) {}

  // Unavailable, naming the pod, if it would.
  absl::Status Check(cri::Client& runtime, const std::stop_token& stop);

  // No check will follow soon, so the API server is spared the watch of Events. Does not block.
  void Pause() { kills_.Pause(); }

 private:
  api::PodWatch& pods_;
  const Clock& clock_;
  api::KillWatch kills_;
  plan::GracefulStops stops_;
};

}  // namespace dra_cpu::runtime
