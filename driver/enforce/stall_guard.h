#pragma once

#include <stop_token>
#include <string>

#include "absl/status/status.h"
#include "driver/claims/kill_watch.h"
#include "driver/claims/pod_watch.h"
#include "driver/cri/client.h"
#include "driver/pinning/graceful_stops.h"

namespace dra_cpu::enforce {

// Says whether registering with NRI now would stall the node, from all that the API server and the
// runtime show. What cannot be read holds nothing up.
class StallGuard {
 public:
  StallGuard(api::Client& client, claims::PodWatch& pods, const Clock& clock, std::string node_name)
      : pods_(pods), clock_(clock), kills_(client, clock, std::move(node_name)) {}

  // Unavailable, naming the pod, if it would. One call at a time.
  absl::Status Check(cri::Client& runtime, const std::stop_token& stop);

  // No check will follow soon, so the API server is spared the watch of Events. Does not block.
  void Pause() { kills_.Pause(); }

  // What it cannot see, with the fix; or OK. Safe from any thread.
  absl::Status status() const;

 private:
  claims::PodWatch& pods_;
  const Clock& clock_;
  claims::KillWatch kills_;
  pinning::GracefulStops stops_;
};

}  // namespace dra_cpu::enforce
