#pragma once

#include <compare>
#include <cstddef>
#include <optional>
#include <vector>

#include "topology/cpu_set.h"

namespace dra_cpu::allocator {

enum class Level { kMachine, kSocket, kNuma };

// Names the machine (id 0), a socket or a NUMA node.
struct GroupId {
  Level level = Level::kMachine;
  int id = 0;

  friend auto operator<=>(const GroupId&, const GroupId&) = default;
};

struct Group {
  GroupId id;
  CpuSet cpus;       // All its online CPUs.
  CpuSet grantable;  // Those that can be granted; with Unit::kCore, complete cores only.
};

// What a node grants and counts in.
enum class Unit { kCpu, kCore };

enum class Cores { kAny, kWhole };
enum class Spread { kNone, kNuma };
enum class Isolation { kAvoid, kPrefer, kRequire };

struct Request {
  GroupId group;
  int cpu_count = 0;
  bool movable = true;  // For the holding it becomes. The requests of one call are solved together.
  Cores cores = Cores::kAny;
  Spread spread = Spread::kNone;
  Isolation isolation = Isolation::kAvoid;
  std::optional<CpuSet> exact;  // These CPUs and no others.
  CpuSet preferred;             // Chosen from if free CPUs there suffice, unless it is spread.
};

// CPUs that an earlier request was granted.
struct Holding {
  GroupId group;
  CpuSet cpus;
  bool movable = true;
  CpuSet preferred;  // A move keeps it inside these where it can.

  friend bool operator==(const Holding&, const Holding&) = default;
};

struct Move {
  size_t holding = 0;  // Index into the holdings that were passed in.
  CpuSet cpus;         // All its CPUs afterwards: as many as before, in the same group.
};

struct Plan {
  std::vector<CpuSet> grants;  // One for each request, in order.
  std::vector<Move> moves;     // At most one for each holding.
};

struct Repair {
  std::vector<Move> moves;
  std::vector<size_t> stranded;  // Holdings that need to move and cannot; they keep their CPUs.
};

struct Capacity {
  int held = 0;      // By holdings of this very group.
  int headroom = 0;  // The largest new default request on it that would succeed.

  friend bool operator==(const Capacity&, const Capacity&) = default;
};

}  // namespace dra_cpu::allocator
