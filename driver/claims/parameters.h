// A claim's opaque parameters. docs/claims.md describes each.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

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
  allocator::Cache cache = allocator::Cache::kAny;
  allocator::CoreType core_type = allocator::CoreType::kAny;
  bool one_thread = false;
  state::Sharing shared = state::Sharing::kAuto;
  bool align = true;
  bool local_memory = false;
  std::optional<CpuSet> cpuset;
  state::Tuning tuning;

  // Whether anything here keeps the claim from moving.
  bool fixed() const;

  // Whether anything here asks for whole cores.
  bool whole_cores() const {
    return cores == allocator::Cores::kWhole || one_thread || tuning.quiet;
  }
};

// Every key of cpuConfig, with all the words that it takes, or a sample if its value is free-form.
// The chart's admission policy is tested with them.
std::map<std::string, std::vector<std::string>> ExampleValues();

// Whether a config entry, for any driver, covers "request" or "request/subrequest".
bool AppliesTo(const Json& entry, std::string_view request);

// Refuses an allocation's config entries if those for this driver are too large in all.
absl::Status CheckParameterSize(const Json& configs);

// The parameters of one allocation result. `configs` is the allocation's list of config entries,
// and `request` is "request" or "request/subrequest". The class's entries apply first, then the
// claim's, and each overrides only the keys that it sets. An empty value sets nothing.
absl::StatusOr<Parameters> ParametersFor(const Json& configs, std::string_view request);

}  // namespace dra_cpu::claims
