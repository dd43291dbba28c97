#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "allocator/board.h"

namespace dra_cpu::allocator {

// A choice in progress. There are always at least as many candidates as are missing.
class Selection {
 public:
  Selection(const Board& board, Slots candidates, int count)
      : board_(board), candidates_(std::move(candidates)), missing_(count) {}

  const Slots& candidates() const { return candidates_; }
  const Slots& chosen() const { return chosen_; }
  int missing() const { return missing_; }

  template <typename Rule>
  bool CanSatisfy(const Rule& rule) const {
    return std::ranges::count_if(candidates_, rule) >= missing_;
  }

  // Narrows the candidates to those that satisfy `rule`. If too few do, all those are taken.
  template <typename Rule>
  void Favor(const Rule& rule) {
    if (CanSatisfy(rule)) {
      std::erase_if(candidates_, [&](int slot) { return !rule(slot); });
    } else {
      MoveAll(rule, chosen_);
    }
  }

  // Favors the sockets, then the nodes, caches and cores of `anchors`.
  void StayNear(const Slots& anchors);

  // Finishes with one NUMA node or else the fewest sockets, then the fastest cores, the fewest
  // caches and the fewest split cores.
  Slots Pack() &&;

 private:
  template <typename Rule>
  void MoveAll(const Rule& rule, Slots& to) {
    missing_ -= static_cast<int>(std::erase_if(candidates_, [&](int slot) {
      if (!rule(slot)) return false;
      to.push_back(slot);
      return true;
    }));
  }

  std::vector<int> CountRoom() const;
  void UseFewest(Level level, const std::vector<int>& room, Slots& roomiest);
  int MostCompactNode(const std::vector<int>& nodes, int count) const;

  const Board& board_;
  Slots candidates_;
  int missing_;
  Slots chosen_;
};

}  // namespace dra_cpu::allocator
