// Decides by exhaustion what fits on a small machine. It shares no code or method with the
// allocator.
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "allocator/types.h"
#include "topology/machine.h"

namespace dra_cpu::allocator {

// CPUs below 32, as bits.
using Bits = uint32_t;

Bits ToBits(const CpuSet& cpus);

// Whether all its CPUs are preferred ones.
bool IsAligned(const Holding& holding);

// It tries every choice of cores or caches for each request that wants whole ones, and then every
// subset of the remaining demands: they all fit unless some subset needs more CPUs than it can
// reach (Hall's theorem).
class Oracle {
 public:
  // kKeepingAlignment: a holding that lies inside its preferred CPUs must stay inside them.
  enum class Moves { kForbidden, kKeepingAlignment, kAllowed };

  Oracle(const Machine& machine, const CpuSet& grantable, Unit unit);

  int step() const { return step_; }
  Bits CpusOf(GroupId group) const;
  Bits Reachable(const Request& request) const;
  Bits OfType(CoreType type) const;
  bool IsWholeCores(Bits cpus) const;
  bool IsWholeCaches(Bits cpus) const;
  bool MayMove(const Holding& holding) const;  // For another.
  bool MayBeMended(const Holding& holding, Bits leaving) const;

  // Whether `gained` has the right number of isolated CPUs, when `free` were to be had as well.
  bool HasTheRightKind(Isolation stance, Bits gained, Bits free) const;

  // Whether `gained` lies in the NUMA node that `fill` asks for, if any node had room in `free`.
  bool HasTheRightNode(Fill fill, Bits gained, Bits free) const;

  // Whether `gained`, if it lies in one cell, has the fastest of the CPUs that were `free` there,
  // and among such choices the fewest caches and then the fewest split cores.
  bool HasTheBestShape(Bits gained, Bits free) const;

  bool Fits(std::span<const Holding> holdings, std::span<const Request> requests,
            Moves moves) const;

  // The largest default request that fits, for each of `groups`.
  std::vector<int> Headrooms(std::span<const Holding> holdings,
                             std::span<const Group> groups) const;

 private:
  struct Demand {
    Bits reach = 0;
    int count = 0;
    const std::vector<Bits>* blocks = nullptr;  // The cores or caches, if it wants whole ones.
  };
  struct Problem {
    void Add(Demand demand);

    Bits available = 0;
    std::vector<Demand> demands;
    std::vector<Demand> whole;
  };

  Problem Pose(std::span<const Holding> holdings, Moves moves) const;
  int CountSlow(Bits cpus) const;
  std::pair<int, int> CachesAndSplits(Bits cpus) const;
  int Supply(Bits cpus) const;
  int LeastSlack(const Problem& problem, size_t next, Demand subset) const;
  bool TryCores(Problem& problem, size_t request, size_t core, int taken) const;

  const Machine& machine_;
  std::vector<Bits> cores_;
  std::vector<Bits> caches_;
  std::vector<Bits> cells_;
  Bits grantable_;
  Bits isolated_;
  bool whole_cores_;
  int step_ = 1;
};

}  // namespace dra_cpu::allocator
