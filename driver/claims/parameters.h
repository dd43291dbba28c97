// A claim's opaque parameters. docs/claims.md describes each.
#pragma once

#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "allocator/types.h"
#include "driver/base/json.h"
#include "driver/state/ledger.h"
#include "topology/cpu_set.h"

namespace dra_cpu::claims {

struct Parameters {
  bool movable = true;
  allocator::Cores cores = allocator::Cores::kAny;
  allocator::Spread spread = allocator::Spread::kNone;
  allocator::Isolation isolated = allocator::Isolation::kAvoid;
  state::Sharing shared = state::Sharing::kAuto;
  bool align = true;
  bool local_memory = false;
  std::optional<CpuSet> cpuset;

  // Whether anything here keeps the claim from moving.
  bool fixed() const;
};

// The parameters of one allocation result. `configs` is the allocation's list of config entries,
// and `request` is "request" or "request/subrequest". The class's entries apply first, then the
// claim's, and each overrides only the keys that it sets.
absl::StatusOr<Parameters> ParametersFor(const Json& configs, std::string_view request);

}  // namespace dra_cpu::claims
