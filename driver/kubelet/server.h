#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "driver/config/paths.h"
#include "driver/kubelet/handler.h"
#include "driver/kubelet/health.h"

namespace dra_cpu::kubelet {

// Serves registration, Prepare, Unprepare and device health until destroyed, which deregisters the
// driver and waits for the calls in progress. Hold the daemon's lock: it replaces the sockets.
class Server {
 public:
  static absl::StatusOr<std::unique_ptr<Server>> Start(const Paths& paths,
                                                       const std::string& node_name,
                                                       Handler& handler, HealthFeed& health);
  virtual ~Server() = default;

  // OK once the kubelet has accepted the driver.
  virtual absl::Status registration() const = 0;
};

}  // namespace dra_cpu::kubelet
