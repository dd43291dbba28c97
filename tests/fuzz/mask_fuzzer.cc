// Whatever parses as a mask prints as one that parses to the same set.
#include <cstdlib>

#include "topology/cpu_set.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using dra_cpu::CpuSet;
  const auto set = CpuSet::ParseMask({reinterpret_cast<const char*>(data), size});
  if (!set.ok()) return 0;
  if (!set->empty() && set->back() > CpuSet::kMaxParsedId) std::abort();
  const auto again = CpuSet::ParseMask(set->ToMask(static_cast<int>(size)));
  if (!again.ok() || *again != *set) std::abort();
  return 0;
}
