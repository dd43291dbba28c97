// A CPU claim in a line.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "driver/base/json.h"
#include "topology/cpu_set.h"

namespace dra_cpu::cluster {

struct ClaimSummary {
  std::string name_space;
  std::string name;
  std::set<std::string> pods;
  std::string node;   // Empty until it is allocated.
  int64_t count = 0;  // As allocated, or else as asked.
  CpuSet cpus;        // Empty until it is prepared.

  // "Pending", "Allocated" or "Prepared"; or the reason of a problem, such as "CPUsNotPinned".
  std::string state;
};

// Nothing for a claim that is not for CPUs.
std::optional<ClaimSummary> SummarizeClaim(const Json& claim);

// All the automatic claims of a pod, under the name "(automatic)". Nothing if it shows none.
std::optional<ClaimSummary> SummarizeAutoClaims(const Json& pod);

}  // namespace dra_cpu::cluster
