#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "driver/config/paths.h"
#include "driver/status/node_status.h"

namespace dra_cpu::publish {

// Serves the kubelet's PodResources API for as long as it lives: the kubelet's own answers, with
// the exclusive CPUs of the node's status filled in. It is a server of its own, so that a pod which
// mounts its folder cannot call Prepare or Unprepare.
class PodResourcesServer {
 public:
  static absl::StatusOr<std::unique_ptr<PodResourcesServer>> Start(const Paths& paths,
                                                                   const status::Feed& feed);
  virtual ~PodResourcesServer() = default;
};

}  // namespace dra_cpu::publish
