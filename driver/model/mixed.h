// The rules for a container that has both exclusive and shared CPUs. Prepare and the plan both go
// by them. Each amount is in thousandths of a CPU, beyond what the container's claims cover.
#pragma once

#include <cstdint>

#include "driver/model/options.h"

namespace dra_cpu::model {

// What a container's grants say together: `never` wins, and then `always`.
inline Sharing Combined(Sharing a, Sharing b) {
  return a == Sharing::kNever || b == Sharing::kAuto ? a : b;
}

inline bool AsksForSharedCpus(Sharing sharing, int64_t request_beyond_claims) {
  constexpr int64_t kMarginMillis = 10;  // CPU shares give a request only this exactly.
  return sharing == Sharing::kAuto ? request_beyond_claims >= kMarginMillis
                                   : sharing == Sharing::kAlways;
}

// How many shared CPUs it takes to supply that much.
inline int64_t CpusFor(int64_t millis) { return (millis + 999) / 1000; }

}  // namespace dra_cpu::model
