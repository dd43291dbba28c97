// Turning an allocated ResourceClaim into requests for CPUs.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/api/claim_object.h"
#include "driver/base/json.h"
#include "driver/ledger/transitions.h"
#include "driver/model/finding.h"

namespace dra_cpu::prepare {

struct ForeignDevice {
  std::string driver;
  std::string pool;
  std::string name;
};

struct ParsedClaim {
  ledger::Allocation allocation;  // Has no grants if the claim takes no CPUs.
  std::vector<ForeignDevice> foreign_devices;
  std::vector<size_t> to_align;     // The requests that should land next to something.
  model::Findings warnings;         // At most one for each reason.
  bool reserved_for_group = false;  // Then it does not name the pods that use it.
};

// Adds a grant of `cpu_count` CPUs to an allocation, with the request that its options make of it.
void AddGrant(model::Grant grant, const allocator::GroupId& group, int cpu_count,
              const model::ClaimOptions& options, ledger::Allocation& allocation);

std::vector<ForeignDevice> ForeignDevicesOf(const Json& claim);

// Takes this driver's results from an allocated claim. An error means that the claim, as it is, can
// never be prepared on `node_name`.
absl::StatusOr<ParsedClaim> ParseClaim(const Json& claim, std::string_view node_name);

}  // namespace dra_cpu::prepare
