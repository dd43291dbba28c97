#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <string>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"

namespace dra_cpu {

// A set of kernel CPU ids, or of NUMA node ids, of any size. Iterates in ascending order.
class CpuSet {
 public:
  class Iterator;

  CpuSet() = default;
  CpuSet(std::initializer_list<int> ids);

  // The ids from `first` to `last`, both included.
  static CpuSet Range(int first, int last);

  // Parses a cpulist such as "0-3,8". Blanks are allowed, and empty text is the empty set.
  static absl::StatusOr<CpuSet> Parse(std::string_view cpulist);

  // Parses a hexadecimal mask, with or without "0x" and the kernel's commas.
  static absl::StatusOr<CpuSet> ParseMask(std::string_view mask);

  // The shortest cpulist.
  std::string ToString() const;

  // "0x" and upper-case hex, CPU 0 in the lowest bit, padded to at least `width` bits.
  std::string ToMask(int width) const;

  bool empty() const;
  int size() const;
  int front() const;  // The lowest id. The set must not be empty.
  int back() const;   // The highest id. The set must not be empty.
  Iterator begin() const;
  Iterator end() const;

  bool Contains(int id) const;
  bool Contains(const CpuSet& subset) const;
  bool Intersects(const CpuSet& other) const;
  int CountCommon(const CpuSet& other) const;

  void Add(int id);
  void Remove(int id);
  CpuSet& operator|=(const CpuSet& other);
  CpuSet& operator&=(const CpuSet& other);
  CpuSet& operator-=(const CpuSet& other);

  friend CpuSet operator|(CpuSet a, const CpuSet& b) { return a |= b; }
  friend CpuSet operator&(CpuSet a, const CpuSet& b) { return a &= b; }
  friend CpuSet operator-(CpuSet a, const CpuSet& b) { return a -= b; }
  friend bool operator==(const CpuSet&, const CpuSet&) = default;

 private:
  absl::InlinedVector<uint64_t, 4> words_;  // The last word is never zero.
};

}  // namespace dra_cpu
