// The little that the driver keeps of a pod.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "driver/model/claim.h"
#include "driver/model/volumes.h"

namespace dra_cpu::model {

using WallTime = std::chrono::system_clock::time_point;

// An entry of a container's `resources.claims`.
struct ClaimUse {
  std::string claim;    // The ResourceClaim's name.
  std::string request;  // Empty: all of its requests.

  friend bool operator==(const ClaimUse&, const ClaimUse&) = default;
};

struct PodContainer {
  int64_t request_millis = 0;
  std::vector<ClaimUse> claims;
  std::vector<Volume> volumes;
  bool runs_first = false;                // An init container that ends before the others start.
  int64_t limit_millis = 0;               // Its own, else that of the pod as a whole; 0 for none.
  std::optional<WallTime> running_since;  // As its pod's status says, which lags.
  int64_t applied_millis = 0;  // Its request, likewise. It changes when a resize is done.
  int order = 0;               // In which the containers start.
  std::map<int64_t, int64_t> huge_pages;  // How many it asks for, by their size in bytes.

  bool Names(const Claim& claim) const {
    return std::ranges::count(claims, claim.ref.name, &ClaimUse::claim) > 0;
  }

  bool Uses(const Claim& claim, const Grant& grant) const {
    return std::ranges::any_of(claims, [&](const ClaimUse& use) {
      return use.claim == claim.ref.name &&
             (use.request.empty() || use.request == grant.top_level_request());
    });
  }

  friend bool operator==(const PodContainer&, const PodContainer&) = default;
};

struct Pod {
  ObjectRef ref;               // With the UID that the kubelet and the runtime know.
  int64_t request_millis = 0;  // Of the pod as a whole, if it has one.
  std::map<std::string, PodContainer> containers;  // By name, with init containers.

  bool pending = false;
  bool finished = false;
  std::optional<WallTime> grace_ends;    // Set once it is deleted.
  int64_t scheduled_millis = 0;          // The CPU that the scheduler has set aside for it.
  std::chrono::seconds grace{};          // The length of the period that `grace_ends`.
  std::chrono::seconds longest_grace{};  // That its spec gives a container, for any cause.
  bool only_sidecars_left = false;       // Its work is done, so the kubelet stops them.
  int64_t limit_millis = 0;              // What the kubelet caps its cgroup at; 0 for nothing.
  std::set<std::string> claim_names;     // Of its ResourceClaims, used by a container or not.
  std::string mirror_uid;                // For a static pod: that of its copy in the API server.

  std::string exclusive;  // Its annotation dra.cpu/exclusive, in lower case.
  bool guaranteed = false;
  bool has_own_resources = false;
  std::optional<bool> shown_pinned;  // Its condition dra.cpu/Pinned.
  std::string shown_status;          // Its annotation dra.cpu/status.

  // Whether the kubelet is stopping its containers for good, or is about to.
  bool ending() const { return grace_ends || finished || only_sidecars_left; }

  bool Has(const ObjectRef& claim) const {
    return ref.name_space == claim.name_space && claim_names.contains(claim.name);
  }

  // The kubelet does not prepare a claim again for a pod that joins it, so `claim.pods` can lack
  // such a pod.
  bool Names(const Claim& claim) const {
    return ref.name_space == claim.ref.name_space &&
           std::ranges::any_of(containers,
                               [&](const auto& one) { return one.second.Names(claim); });
  }

  friend bool operator==(const Pod&, const Pod&) = default;
};

// By UID. Copies share the pods.
using Pods = std::map<std::string, std::shared_ptr<const Pod>, std::less<>>;

// When the kubelet last began to stop a container, by its pod's UID and its name.
using Kills = std::map<std::pair<std::string, std::string>, WallTime>;

}  // namespace dra_cpu::model
