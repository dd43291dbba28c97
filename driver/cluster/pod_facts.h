#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/api/client.h"
#include "driver/cluster/capacity.h"
#include "driver/cluster/holders.h"
#include "driver/model/pod.h"

namespace dra_cpu::cluster {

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
  model::WallTime now = std::chrono::system_clock::now();
  Json pod;
  std::vector<PodClaim> claims;
  std::vector<Json> events;  // Of the pod and its claims.

  // Read only for a pending pod with claims. While it has no node, the slices of nodes that it may
  // not use are left out.
  std::optional<ClusterObjects> cluster;
  std::map<std::string, int> nodes_ruled_out;  // How many, by what rules them out.
  bool no_usable_node = false;
  std::vector<Holder> holders;  // On the nodes that it may use.

  std::optional<std::vector<Json>> neighbours;  // All pods of its node, until it has finished.
  std::vector<std::string> gaps;                // What could not be read, and why.
};

// The large lists, which are read once for all the pods of a workload.
struct SharedFacts {
  std::optional<absl::StatusOr<ClusterObjects>> cluster;
  std::optional<absl::StatusOr<std::vector<Json>>> nodes;
};

bool HasFinished(const Json& pod);

// Events and cluster-wide lists are optional, since many users may not read them.
absl::StatusOr<PodFacts> GatherPodFacts(api::Reader& client, const std::string& name_space,
                                        const std::string& name, SharedFacts& shared);

}  // namespace dra_cpu::cluster
