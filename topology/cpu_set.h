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
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif

// A set of kernel CPU ids, or of NUMA node ids, of any size. Iterates in ascending order.
// Ids are not negative. Only the 64-bit words that hold an id are stored, so a core or a claim
// costs the same on a machine of any size, and testing it against a large set is as cheap.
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
  friend CpuSet operator&(const CpuSet& a, const CpuSet& b) {
    const bool a_is_shorter = a.words_.size() <= b.words_.size();
    CpuSet common = a_is_shorter ? a : b;
    common &= a_is_shorter ? b : a;
    return common;
  }
  friend CpuSet operator-(CpuSet a, const CpuSet& b) {
    a -= b;
    return a;
  }
  friend bool operator==(const CpuSet&, const CpuSet&) = default;

 private:
  static constexpr int kWordBits = 64;

  struct Word {
    int index = 0;  // Its lowest bit stands for id `index * kWordBits`.
    uint64_t bits = 0;

    friend bool operator==(const Word&, const Word&) = default;
  };

  static uint64_t BitOf(int id) { return uint64_t{1} << (static_cast<unsigned>(id) % kWordBits); }

  // The first word whose index is at least `index`; it may be the end.
  const Word* Seek(int index) const;
  uint64_t BitsAt(int index) const;
  void AddBits(int index, uint64_t bits);
  void AddRange(int first, int last);

  absl::InlinedVector<Word, 6> words_;  // By index. None is zero.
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

  int operator*() const { return word_->index * kWordBits + std::countr_zero(bits_); }
  Iterator& operator++() {
    bits_ &= bits_ - 1;
    if (bits_ == 0 && ++word_ != end_) bits_ = word_->bits;
    return *this;
  }
  Iterator operator++(int) {
    const Iterator before = *this;
    ++*this;
    return before;
  }
  friend bool operator==(const Iterator& a, const Iterator& b) {
    return a.bits_ == b.bits_ && (a.bits_ == 0 || a.word_ == b.word_);
  }

 private:
  friend class CpuSet;

  Iterator(const Word* words, size_t count)
      : word_(words), end_(words + count), bits_(count == 0 ? 0 : words->bits) {}

  const Word* word_ = nullptr;
  const Word* end_ = nullptr;
  uint64_t bits_ = 0;  // What is left of the current word; zero only at the end.
};

inline CpuSet::Iterator CpuSet::begin() const { return {words_.data(), words_.size()}; }
inline CpuSet::Iterator CpuSet::end() const { return {}; }
inline int CpuSet::front() const { return *begin(); }

inline int CpuSet::back() const {
  return (words_.back().index + 1) * kWordBits - 1 - std::countl_zero(words_.back().bits);
}

inline const CpuSet::Word* CpuSet::Seek(int index) const {
  const Word* first = words_.data();
  if (words_.empty() || index <= first->index) return first;
  // Without gaps the word is just this far in, and with them it is nearer.
  const size_t furthest = std::min<size_t>(index - first->index, words_.size() - 1);
  if (first[furthest].index <= index) return first + furthest + (first[furthest].index < index);
  return std::partition_point(first, first + furthest,
                              [index](const Word& word) { return word.index < index; });
}

inline uint64_t CpuSet::BitsAt(int index) const {
  const Word* word = Seek(index);
  return word != words_.end() && word->index == index ? word->bits : 0;
}

inline bool CpuSet::Contains(int id) const {
  return id >= 0 && (BitsAt(id / kWordBits) & BitOf(id)) != 0;
}

inline bool CpuSet::Contains(const CpuSet& subset) const {
  for (const Word& word : subset.words_) {
    if ((word.bits & ~BitsAt(word.index)) != 0) return false;
  }
  return true;
}

inline void CpuSet::Add(int id) { AddBits(id / kWordBits, BitOf(id)); }

}  // namespace dra_cpu
