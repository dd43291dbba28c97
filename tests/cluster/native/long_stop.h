#pragma once

#include <string>

#include "tests/cluster/harness/cluster.h"

namespace dra_cpu::e2e {

// A container of the pod "slow" in a grace period that outlasts every wait of a test. So any pod
// that starts meanwhile proves that the node has not stalled.
class LongStop {
 public:
  enum class Cause { kDeletion, kLivenessProbe, kFinishedJob };

  // Starts the pod. Its container "app" is the one to stop, so `pod` may give that a claim.
  LongStop(Cluster& cluster, Cause cause, Pod pod = {});

  // Each returns once it has taken effect in the container.
  void Begin() const;
  void End() const;

  // Deletes the pod from the API server, which does not cut the stop short.
  void Force() const;

  const std::string& container_id() const { return container_id_; }

 private:
  Cluster& cluster_;
  const Cause cause_;
  std::string container_id_;
  std::string tmp_;  // The container's /tmp, as the node sees it.
};

}  // namespace dra_cpu::e2e
