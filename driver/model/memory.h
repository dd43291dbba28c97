// The memory that a request can claim beside its CPUs.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "driver/base/json.h"

namespace dra_cpu::model {

struct MemoryKind {
  const char* capacity;
  const char* label;
  int64_t page_bytes;  // 0 for ordinary memory.
};

inline constexpr auto kMemoryKinds = std::to_array<MemoryKind>({
    {"dra.cpu/memory", "memory", 0},
    {"dra.cpu/hugepages2Mi", "hugepages2Mi", int64_t{2} << 20},
    {"dra.cpu/hugepages1Gi", "hugepages1Gi", int64_t{1} << 30},
});

struct Memory {
  // From a map of capacities to quantities. What is missing or malformed is 0.
  static Memory Read(const Json& capacities);

  // That map, without the kinds that are 0.
  Json ToJson() const;

  // Such as "100Gi of memory and 8Gi of hugepages1Gi".
  std::string ToString() const;

  bool empty() const { return *this == Memory(); }
  Memory& operator+=(const Memory& other);

  // Stops at 0.
  friend Memory operator-(Memory a, const Memory& b);
  friend bool operator==(const Memory&, const Memory&) = default;

  std::array<int64_t, kMemoryKinds.size()> bytes{};  // For each kind.
};

}  // namespace dra_cpu::model
