#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/api/client.h"
#include "driver/cli/cluster_capacity.h"

namespace dra_cpu::cli {

// An entry of a pod's spec.resourceClaims.
struct PodClaim {
  std::string entry;
  std::string name;  // Of the ResourceClaim. Empty until one is made from the template.
  std::string template_name;
  bool template_missing = false;
  Json object;  // Null if the claim does not exist.
};

// What the API server knows that bears on one pod.
struct PodFacts {
  Json pod;
  std::vector<PodClaim> claims;
  std::vector<Json> events;               // Of the pod and its claims.
  std::optional<ClusterObjects> cluster;  // Read only for a pending pod with claims.
  std::vector<std::string> gaps;          // What could not be read, and why.
};

// Events and cluster-wide lists are optional, since many users may not read them.
absl::StatusOr<PodFacts> GatherPodFacts(api::Client& client, const std::string& name_space,
                                        const std::string& name);

}  // namespace dra_cpu::cli
