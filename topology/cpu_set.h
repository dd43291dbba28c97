#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <string>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"

namespace dra_cpu {

// GCC takes InlinedVector's copying of its unused storage for a read, wherever a set is moved.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

// A set of kernel CPU ids, or of NUMA node ids, of any size. Iterates in ascending order.
// Sets whose ids are all below 768 never allocate. Ids are not negative.
class CpuSet {
 public:
  class Iterator;

  // The highest id that the parsers accept. Linux itself stops at 8,191.
  static constexpr int kMaxParsedId = (1 << 20) - 1;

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

  bool empty() const { return words_.empty(); }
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

  friend CpuSet operator|(CpuSet a, const CpuSet& b) {
    a |= b;
    return a;
  }
  friend CpuSet operator&(CpuSet a, const CpuSet& b) {
    a &= b;
    return a;
  }
  friend CpuSet operator-(CpuSet a, const CpuSet& b) {
    a -= b;
    return a;
  }
  friend bool operator==(const CpuSet&, const CpuSet&) = default;

 private:
  static constexpr int kWordBits = 64;

  static size_t WordOf(int id) { return static_cast<size_t>(id) / kWordBits; }
  static uint64_t BitOf(int id) { return uint64_t{1} << (static_cast<size_t>(id) % kWordBits); }

  void AddRange(int first, int last);
  void Grow(size_t words);
  void Trim() {
    while (!words_.empty() && words_.back() == 0) words_.pop_back();
  }

  absl::InlinedVector<uint64_t, 12> words_;  // The last word is never zero.
};

#pragma GCC diagnostic pop

// Valid until the set changes.
class CpuSet::Iterator {
 public:
  using iterator_category = std::forward_iterator_tag;
  using value_type = int;
  using difference_type = std::ptrdiff_t;
  using pointer = void;
  using reference = int;

  Iterator() = default;

  int operator*() const { return base_ + std::countr_zero(bits_); }
  Iterator& operator++() {
    bits_ &= bits_ - 1;
    SkipEmptyWords();
    return *this;
  }
  Iterator operator++(int) {
    const Iterator before = *this;
    ++*this;
    return before;
  }
  friend bool operator==(const Iterator& a, const Iterator& b) {
    return a.bits_ == b.bits_ && (a.bits_ == 0 || a.next_ == b.next_);
  }

 private:
  friend class CpuSet;

  Iterator(const uint64_t* words, size_t count) : next_(words), end_(words + count) {
    SkipEmptyWords();
  }

  void SkipEmptyWords() {
    for (; bits_ == 0 && next_ != end_; base_ += kWordBits) bits_ = *next_++;
  }

  const uint64_t* next_ = nullptr;
  const uint64_t* end_ = nullptr;
  uint64_t bits_ = 0;      // What is left of the current word; zero only at the end.
  int base_ = -kWordBits;  // The id of that word's lowest bit.
};

inline CpuSet::Iterator CpuSet::begin() const { return {words_.data(), words_.size()}; }
inline CpuSet::Iterator CpuSet::end() const { return {}; }
inline int CpuSet::front() const { return *begin(); }

inline int CpuSet::back() const {
  return static_cast<int>(words_.size()) * kWordBits - 1 - std::countl_zero(words_.back());
}

inline bool CpuSet::Contains(int id) const {
  return WordOf(id) < words_.size() && (words_[WordOf(id)] & BitOf(id)) != 0;
}

inline bool CpuSet::Contains(const CpuSet& subset) const {
  const size_t count = subset.words_.size();
  if (count > words_.size()) return false;
  const uint64_t* ours = words_.data();
  const uint64_t* theirs = subset.words_.data();
  // The last word is the one sure to hold an id, so a miss shows there soonest.
  for (size_t i = count; i-- > 0;) {
    if ((theirs[i] & ~ours[i]) != 0) return false;
  }
  return true;
}

inline bool CpuSet::Intersects(const CpuSet& other) const {
  const uint64_t* ours = words_.data();
  const uint64_t* theirs = other.words_.data();
  for (size_t i = std::min(words_.size(), other.words_.size()); i-- > 0;) {
    if ((ours[i] & theirs[i]) != 0) return true;
  }
  return false;
}

inline void CpuSet::Add(int id) {
  if (WordOf(id) >= words_.size()) Grow(WordOf(id) + 1);
  words_[WordOf(id)] |= BitOf(id);
}

inline void CpuSet::Remove(int id) {
  if (WordOf(id) >= words_.size()) return;
  words_[WordOf(id)] &= ~BitOf(id);
  Trim();
}

inline CpuSet& CpuSet::operator|=(const CpuSet& other) {
  const size_t count = other.words_.size();
  if (count > words_.size()) Grow(count);
  uint64_t* ours = words_.data();
  const uint64_t* theirs = other.words_.data();
  for (size_t i = 0; i < count; ++i) ours[i] |= theirs[i];
  return *this;
}

inline CpuSet& CpuSet::operator&=(const CpuSet& other) {
  const size_t count = std::min(words_.size(), other.words_.size());
  uint64_t* ours = words_.data();
  const uint64_t* theirs = other.words_.data();
  for (size_t i = 0; i < count; ++i) ours[i] &= theirs[i];
  while (words_.size() > count) words_.pop_back();
  Trim();
  return *this;
}

inline CpuSet& CpuSet::operator-=(const CpuSet& other) {
  const size_t count = std::min(words_.size(), other.words_.size());
  uint64_t* ours = words_.data();
  const uint64_t* theirs = other.words_.data();
  for (size_t i = 0; i < count; ++i) ours[i] &= ~theirs[i];
  Trim();
  return *this;
}

}  // namespace dra_cpu
