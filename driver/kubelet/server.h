#pragma once

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "driver/base/clock.h"
#include "driver/base/mutex.h"
#include "driver/config/paths.h"
#include "driver/kubelet/handler.h"
#include "driver/kubelet/health.h"

namespace dra_cpu::kubelet {

// Serves registration, Prepare, Unprepare and device health until destroyed, which deregisters the
// driver and waits for the calls in progress. Hold the daemon's lock: it replaces the sockets.
class Server {
 public:
  struct Options {
    Paths paths;
    std::string node_name;
    std::function<void()> on_registered;  // Must not block.
  };

  Server(Options options, Handler& handler, HealthFeed& health, const Clock& clock);
  ~Server();

  // Starts to listen, or starts afresh if a socket has been removed. One call at a time.
  absl::Status Listen();

  // OK once the kubelet has accepted the driver. Safe from any thread.
  absl::Status registration() const;

 private:
  class Services;

  bool HasSockets() const;
  void SetRegistration(const absl::Status& status);

  const Options options_;
  Handler& handler_;
  HealthFeed& health_;
  const Clock& clock_;
  mutable Mutex mutex_;
  absl::Status registration_ ABSL_GUARDED_BY(mutex_);
  std::unique_ptr<Services> services_;
};

}  // namespace dra_cpu::kubelet
