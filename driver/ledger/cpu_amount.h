#pragma once

#include "driver/config/config.h"
#include "topology/cpu_set.h"
#include "topology/machine.h"

namespace dra_cpu::ledger {

// The whole cores that `amount` stands for, out of those inside `usable`; all of them if there are
// too few. The lowest go first, but isolated ones late, and those that touch `avoided` last. A
// percentage is of the online CPUs, is rounded up, and is dealt to the NUMA nodes in turn.
CpuSet CpusOfAmount(const CpuAmount& amount, const Machine& machine, const CpuSet& usable,
                    const CpuSet& avoided = {});

}  // namespace dra_cpu::ledger
