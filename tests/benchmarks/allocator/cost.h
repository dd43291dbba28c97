// Work to count under callgrind, which should collect only inside the functions named Measured*.
// Each case returns false if the allocator did not do what the case is meant to measure.
#pragma once

namespace dra_cpu::allocator {

// One machine-level request for 8 of 256 idle CPUs.
bool PlaceEight();

// A NUMA request for 16 CPUs that moves socket holdings that move machine holdings, and then every
// group's headroom. The machine has 768 CPUs and 200 holdings, times `scale`.
bool PlanChain(int scale);

// Only builds the machine and holdings of PlanChain(), to tell their memory from the allocator's.
bool BuildChainInput(int scale);

}  // namespace dra_cpu::allocator
