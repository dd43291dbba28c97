// Which containers get an automatic claim, and of what size. The daemon and `explain` both go by
// these rules, which are those of the kubelet's static policy. docs/auto-claims.md describes them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "driver/model/finding.h"

namespace dra_cpu::model {

// Where a pod shows its automatic claims.
inline constexpr char kPinnedCondition[] = "dra.cpu/Pinned";
inline constexpr char kStatusAnnotation[] = "dra.cpu/status";

inline constexpr char kAutoRequestName[] = "cpus";

// Numbers of CPUs, by the container's name.
using Sizes = std::map<std::string, int>;

// A container's automatic claim, with no grant yet.
Claim AutoClaimOf(const ObjectRef& pod, const std::string& container);

// Whether AutoClaimOf() gives this UID for one of the pod's containers.
bool IsAutoClaimOf(const ObjectRef& pod, std::string_view claim_uid);

// 0 for a request that is not a whole number.
inline int WholeCpus(int64_t millis) {
  constexpr int64_t kMost = 1 << 20;
  return millis % 1000 == 0 ? static_cast<int>(std::min(millis / 1000, kMost)) : 0;
}

// What in a pod's own spec rules out automatic claims, if anything does.
std::optional<Finding> WhyNotAutomatic(const Pod& pod);

// Whether an init container runs on the automatic claim of `other`, which is not running then.
inline bool BorrowsFrom(const PodContainer& init, const PodContainer& other) {
  return init.runs_first && (other.runs_first || other.order > init.order);
}

// The claims of a pod whose containers want these CPUs. Init containers borrow those of the others.
// The one that lacks most claims the difference, so the sum is what the scheduler has set aside.
Sizes AutoClaimSizes(const Pod& pod, const Sizes& wanted);

}  // namespace dra_cpu::model
