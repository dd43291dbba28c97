// Which shared CPUs a mixed container with a CPU limit gets. docs/dpdk.md describes the rules.
#pragma once

#include "driver/ledger/transitions.h"

namespace dra_cpu::ledger {

// The CPUs that supply `millis` to a container on `exclusive`. `now` has its claim already.
//
// They come from its own NUMA nodes, and failing that from anywhere. In each place those that are
// floor already go first, as long as the requests on them stay within a CPU. So two containers of
// 5.5 share one CPU, and a third takes another. A free CPU is taken only if the promised requests
// still fit. Where none is, the floor's emptiest serve, and may be too few.
CpuSet ChooseSharedPart(const Snapshot& now, const Promised& promised, const CpuSet& exclusive,
                        int64_t millis);

}  // namespace dra_cpu::ledger
