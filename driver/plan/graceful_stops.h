#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "driver/model/pod.h"
#include "driver/plan/container.h"

namespace dra_cpu::plan {

// What shows that a container is stopping. Neither NRI nor CRI says so itself.
struct StopSigns {
  std::vector<Container> containers;  // As the runtime lists them.
  const model::Pods& pods;
  bool pods_complete = false;  // So a pod that is missing there is gone.
  model::Kills kills;
};

// The running containers as their pods' statuses show them, for when the runtime cannot be asked.
std::vector<Container> ContainersInStatuses(const model::Pods& pods);

// A runtime makes a registering NRI plugin wait for every container that is stopping, and all other
// containers wait for the plugin. This finds such stops.
class GracefulStops {
 public:
  // Returns Unavailable, naming the pod, while a container may take over a few seconds to stop.
  absl::Status Check(const StopSigns& signs, model::WallTime now);

 private:
  std::map<std::string, model::WallTime>
      first_seen_;  // Stops with no known start, by container id.
};

}  // namespace dra_cpu::plan
