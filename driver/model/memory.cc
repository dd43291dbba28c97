#include "driver/model/memory.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_join.h"
#include "driver/base/quantity.h"
#include "driver/model/qualified_name.h"

namespace dra_cpu::model {

Memory Memory::Read(const Json& capacities) {
  Memory memory;
  for (size_t i = 0; i < kMemoryKinds.size(); ++i) {
    const Json& quantity = QualifiedMember(capacities, kMemoryKinds[i].capacity);
    if (!quantity.is_null())
      memory.bytes[i] = std::max<int64_t>(MilliOf(quantity).value_or(0), 0) / 1000;
  }
  return memory;
}

Json Memory::ToJson() const {
  Json capacities = Json::object();
  for (size_t i = 0; i < bytes.size(); ++i) {
    if (bytes[i] > 0) capacities[kMemoryKinds[i].capacity] = FormatBytes(bytes[i]);
  }
  return capacities;
}

std::string Memory::ToString() const {
  std::vector<std::string> parts;
  for (size_t i = 0; i < bytes.size(); ++i) {
    if (bytes[i] > 0) parts.push_back(FormatBytes(bytes[i]) + " of " + kMemoryKinds[i].label);
  }
  return parts.empty() ? "nothing" : absl::StrJoin(parts, " and ");
}

Memory& Memory::operator+=(const Memory& other) {
  for (size_t i = 0; i < bytes.size(); ++i) bytes[i] += other.bytes[i];
  return *this;
}

Memory operator-(Memory a, const Memory& b) {
  for (size_t i = 0; i < a.bytes.size(); ++i) a.bytes[i] -= std::min(a.bytes[i], b.bytes[i]);
  return a;
}

}  // namespace dra_cpu::model
