// How `doctor` shows its checks, on a node and on a workstation.
#pragma once

#include <ostream>
#include <vector>

#include "absl/status/status.h"
#include "driver/base/json.h"
#include "driver/cluster/check.h"

namespace dra_cpu::cli {

// With the keys `healthy` and `checks`.
Json ChecksDocument(const std::vector<cluster::Check>& checks);

// The reverse. A result that this version does not know counts as a failure.
std::vector<cluster::Check> ChecksIn(const Json& document);

void PrintChecks(std::ostream& out, const std::vector<cluster::Check>& checks);

// An error if any has failed.
absl::Status VerdictOn(const std::vector<cluster::Check>& checks);

}  // namespace dra_cpu::cli
