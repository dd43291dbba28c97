// The little that the driver keeps of a pod.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "driver/state/ledger.h"
#include "driver/state/volumes.h"

namespace dra_cpu::state {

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
  bool runs_first = false;  // An init container that ends before the others start.

  bool Names(const Claim& claim) const {
    return std::ranges::count(claims, claim.ref.name, &ClaimUse::claim) > 0;
  }

  friend bool operator==(const PodContainer&, const PodContainer&) = default;
};

struct Pod {
  ObjectRef ref;
  int64_t request_millis = 0;                      // Of the pod as a whole, if it has one.
  std::map<std::string, PodContainer> containers;  // By name, with init containers.
  std::string controller_uid;                      // Empty if nothing would replace it.
  WallTime created;
  bool pending = false;
  bool finished = false;
  std::optional<WallTime> grace_ends;  // Set once it is deleted.
  int64_t scheduled_millis = 0;        // The CPU that the scheduler has set aside for it.
  std::chrono::seconds grace{};        // The length of the period that `grace_ends`.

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

}  // namespace dra_cpu::state
