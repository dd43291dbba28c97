#include "topology/cpu_set.h"

namespace dra_cpu {
namespace {

// Baseline x86-64 has no popcnt instruction, and some virtual CPUs really lack it.
#ifdef __x86_64__
[[gnu::target("popcnt")]] int CountWithPopcnt(uint64_t bits) { return __builtin_popcountll(bits); }
#endif

int CountBits(uint64_t bits) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("popcnt")) return CountWithPopcnt(bits);
#endif
  return std::popcount(bits);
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

int CpuSet::size() const {
  int count = 0;
  for (const Word& word : words_) count += CountBits(word.bits);
  return count;
}

bool CpuSet::Intersects(const CpuSet& other) const {
  if (other.words_.size() < words_.size()) return other.Intersects(*this);
  for (const Word& word : words_) {
    if ((word.bits & other.BitsAt(word.index)) != 0) return true;
  }
  return false;
}

int CpuSet::CountCommon(const CpuSet& other) const {
  if (other.words_.size() < words_.size()) return other.CountCommon(*this);
  int count = 0;
  for (const Word& word : words_) count += CountBits(word.bits & other.BitsAt(word.index));
  return count;
}

void CpuSet::Remove(int id) {
  if (!Contains(id)) return;
  Word* word = const_cast<Word*>(Seek(id / kWordBits));
  word->bits &= ~BitOf(id);
  if (word->bits == 0) words_.erase(word);
}

CpuSet& CpuSet::operator|=(const CpuSet& other) {
  if (empty()) return *this = other;
  for (const Word& word : other.words_) AddBits(word.index, word.bits);
  return *this;
}

CpuSet& CpuSet::operator&=(const CpuSet& other) {
  if (this == &other) return *this;
  Word* kept = words_.data();
  for (const Word& word : words_) {
    const uint64_t common = word.bits & other.BitsAt(word.index);
    if (common != 0) *kept++ = {word.index, common};
  }
  while (words_.end() != kept) words_.pop_back();
  return *this;
}

CpuSet& CpuSet::operator-=(const CpuSet& other) {
  bool emptied = false;
  if (other.words_.size() < words_.size()) {
    for (const Word& theirs : other.words_) {
      Word* ours = const_cast<Word*>(Seek(theirs.index));
      if (ours == words_.end() || ours->index != theirs.index) continue;
      emptied |= (ours->bits &= ~theirs.bits) == 0;
    }
  } else {
    for (Word& ours : words_) emptied |= (ours.bits &= ~other.BitsAt(ours.index)) == 0;
  }
  if (emptied) {
    const auto is_empty = [](const Word& word) { return word.bits == 0; };
    words_.erase(std::remove_if(words_.begin(), words_.end(), is_empty), words_.end());
  }
  return *this;
}

void CpuSet::AddBits(int index, uint64_t bits) {
  Word* word = const_cast<Word*>(Seek(index));
  if (word == words_.end()) {
    words_.push_back({index, bits});
  } else if (word->index == index) {
    word->bits |= bits;
  } else {
    words_.insert(word, {index, bits});
  }
}

void CpuSet::AddRange(int first, int last) {
  for (int index = first / kWordBits; index <= last / kWordBits; ++index) {
    uint64_t bits = ~uint64_t{0};
    if (index == first / kWordBits) bits &= ~(BitOf(first) - 1);
    if (index == last / kWordBits) bits &= BitOf(last) | (BitOf(last) - 1);
    AddBits(index, bits);
  }
}

}  // namespace dra_cpu
