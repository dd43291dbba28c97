#include "topology/cpu_set.h"

namespace dra_cpu {
namespace {

[[gnu::always_inline]] inline int CountBits(const uint64_t* a, const uint64_t* b, size_t words) {
  int count = 0;
  for (size_t i = 0; i < words; ++i) count += __builtin_popcountll(a[i] & b[i]);
  return count;
}

// Baseline x86-64 has no popcnt instruction, and some virtual CPUs really lack it.
#ifdef __x86_64__
[[gnu::target("popcnt")]] int CountWithPopcnt(const uint64_t* a, const uint64_t* b, size_t words) {
  return CountBits(a, b, words);
}

[[gnu::noinline]] int CountWithoutPopcnt(const uint64_t* a, const uint64_t* b, size_t words) {
  return CountBits(a, b, words);
}
#endif

int CountCommonBits(const uint64_t* a, const uint64_t* b, size_t words) {
#ifdef __x86_64__
  return __builtin_cpu_supports("popcnt") ? CountWithPopcnt(a, b, words)
                                          : CountWithoutPopcnt(a, b, words);
#else
  return CountBits(a, b, words);
#endif
}

}  // namespace

CpuSet::CpuSet(std::initializer_list<int> ids) {
  for (const int id : ids) Add(id);
}

CpuSet CpuSet::Range(int first, int last) {
  CpuSet range;
  if (first <= last) range.AddRange(first, last);
  return range;
}

int CpuSet::size() const { return CountCommonBits(words_.data(), words_.data(), words_.size()); }

int CpuSet::CountCommon(const CpuSet& other) const {
  return CountCommonBits(words_.data(), other.words_.data(),
                         std::min(words_.size(), other.words_.size()));
}

void CpuSet::AddRange(int first, int last) {
  if (WordOf(last) >= words_.size()) Grow(WordOf(last) + 1);
  for (size_t i = WordOf(first); i <= WordOf(last); ++i) {
    uint64_t bits = ~uint64_t{0};
    if (i == WordOf(first)) bits &= ~(BitOf(first) - 1);
    if (i == WordOf(last)) bits &= BitOf(last) | (BitOf(last) - 1);
    words_[i] |= bits;
  }
}

void CpuSet::Grow(size_t words) { words_.resize(words); }

}  // namespace dra_cpu
