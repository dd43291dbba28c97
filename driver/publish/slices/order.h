// The scheduler takes the first device that fits, so the order of devices is the placement policy.
#pragma once

#include <vector>

#include "driver/base/json.h"
#include "driver/ledger/layout.h"

namespace dra_cpu::slices {

// Puts the CPU devices among `devices` into the order of Allocator::Order(), widest level first.
// Others, such as an anchor, keep their places. Devices of a single level are left as they are,
// since their slices must not change when a claim is prepared.
void OrderDevices(const ledger::Snapshot& snapshot, std::vector<Json>& devices);

}  // namespace dra_cpu::slices
