#pragma once

#include "absl/status/status.h"
#include "driver/api/client.h"
#include "driver/state/ledger.h"
#include "topology/machine.h"

namespace dra_cpu::claims {

// Shows the claim's CPUs, mask and NUMA nodes in its `status.devices`, and leaves other drivers'
// entries as they are. Writes nothing if they are current, or if the claim has moved on.
absl::Status WriteStatus(api::Client& client, const Machine& machine, const state::Claim& claim);

}  // namespace dra_cpu::claims
