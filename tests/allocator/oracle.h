// Decides by exhaustion what fits on a small machine. It shares no code or method with the
// allocator.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "allocator/types.h"
#include "topology/machine.h"

namespace dra_cpu::allocator {

// CPUs below 32, as bits.
using Bits = uint32_t;

Bits ToBits(const CpuSet& cpus);

// It tries every choice of cores for each request that wants whole ones, and then every subset of
// the remaining demands: they all fit unless some subset needs more CPUs than it can reach (Hall's
// theorem).
class Oracle {
 public:
  enum class Moves { kForbidden, kAllowed };

  Oracle(const Machine& machine, const CpuSet& grantable, Unit unit);

  int step() const { return step_; }
  Bits CpusOf(GroupId group) const;
  Bits Reachable(const Request& request) const;
  bool IsWholeCores(Bits cpus) const;
  bool MayMove(const Holding& holding) const;

  bool Fits(std::span<const Holding> holdings, std::span<const Request> requests,
            Moves moves) const;

  // The largest default request that fits, for each of `groups`.
  std::vector<int> Headrooms(std::span<const Holding> holdings,
                             std::span<const Group> groups) const;

 private:
  struct Demand {
    Bits reach = 0;
    int count = 0;
  };
  struct Problem {
    void Add(Demand demand);

    Bits available = 0;
    std::vector<Demand> demands;
    std::vector<Demand> whole;
  };

  Problem Pose(std::span<const Holding> holdings, Moves moves) const;
  int Supply(Bits cpus) const;
  int LeastSlack(const Problem& problem, size_t next, Demand subset) const;
  bool TryCores(Problem& problem, size_t request, size_t core, int taken) const;

  const Machine& machine_;
  std::vector<Bits> cores_;
  std::vector<Bits> cells_;
  Bits grantable_;
  Bits isolated_;
  bool whole_cores_;
  int step_ = 1;
};

}  // namespace dra_cpu::allocator
