// Reading a ResourceClaim.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/base/json.h"
#include "driver/state/transitions.h"

namespace dra_cpu::claims {

struct ForeignDevice {
  std::string driver;
  std::string pool;
  std::string name;
};

// Something that the claim's author probably did not mean, worded for a Warning Event on its pod.
struct ClaimWarning {
  std::string reason;
  std::string message;
};

struct ParsedClaim {
  state::Allocation allocation;  // Has no grants if the claim takes no CPUs.
  std::vector<ForeignDevice> foreign_devices;
  std::vector<size_t> to_align;        // The requests that should land next to `foreign_devices`.
  std::vector<ClaimWarning> warnings;  // At most one for each reason.
  bool reserved_for_group = false;     // Then it does not name the pods that use it.
};

// Takes this driver's results from an allocated claim. An error means that the claim, as it is, can
// never be prepared on `node_name`.
absl::StatusOr<ParsedClaim> ParseClaim(const Json& claim, std::string_view node_name);

// The claim's names and its pods, without grants.
state::Claim Identify(const Json& claim);

// The results of all drivers; null if the claim is not allocated.
const Json& ResultsOf(const Json& claim);

// Whether a result is this driver's and takes CPUs, which budgets and admin access do not.
bool TakesCpus(const Json& result);

// Whether any result takes CPUs on `node_name`.
bool TakesCpusOn(const Json& claim, std::string_view node_name);

// The claim's URL path.
std::string PathOf(const state::ObjectRef& claim);

}  // namespace dra_cpu::claims
