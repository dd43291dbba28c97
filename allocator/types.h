#pragma once

#include <compare>
#include <cstddef>
#include <optional>
#include <utility>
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

// Whether claims share as few NUMA nodes as they can, or each goes to the emptiest.
enum class Fill { kPack, kSpread };

enum class Cores { kAny, kWhole };
enum class Spread { kNone, kNuma };
enum class Isolation { kAvoid, kPrefer, kRequire };
enum class Cache { kAny, kWhole };

// Performance cores are those of the machine's fastest type. kAny takes the fastest first.
enum class CoreType { kAny, kPerformance, kEfficiency };

// The CPUs next to some of a claim's other devices.
struct Neighbourhood {
  CpuSet cpus;
  int devices = 1;

  friend bool operator==(const Neighbourhood&, const Neighbourhood&) = default;
};

struct Request {
  GroupId group;
  int cpu_count = 0;
  bool movable = true;  // For the holding it becomes. The requests of one call are solved together.
  Cores cores = Cores::kAny;
  Spread spread = Spread::kNone;
  Isolation isolation = Isolation::kAvoid;
  std::optional<CpuSet> exact;  // These CPUs and no others.
  CpuSet preferred;  // Chosen from if free CPUs there suffice. A spread request starts there.
  Cache cache = Cache::kAny;
  CoreType core_type = CoreType::kAny;

  // None, or several that make up `preferred`: then each gets CPUs in proportion to its devices.
  std::vector<Neighbourhood> divided;

  CpuSet avoided;         // Taken only if too few others are free.
  bool tickless = false;  // Whether it takes the machine's tickless CPUs first, rather than last.
};

// CPUs that an earlier request was granted, and what a move must honour. See also mobility.h.
struct Holding {
  GroupId group;
  CpuSet cpus;
  bool movable = true;
  CpuSet preferred;  // It is moved out of these last of all.
  Cores cores = Cores::kAny;
  Spread spread = Spread::kNone;
  Isolation isolation = Isolation::kAvoid;
  Cache cache = Cache::kAny;
  CoreType core_type = CoreType::kAny;
  std::vector<Neighbourhood> divided;
  bool idle = false;  // Nothing runs on it, and other CPUs that fit its request would serve.

  friend bool operator==(const Holding&, const Holding&) = default;
};

// A holding remembers its request, so that it can be judged and placed again.
inline Holding HoldingOf(const Request& request, CpuSet cpus) {
  return {request.group,  std::move(cpus),   request.movable, request.preferred, request.cores,
          request.spread, request.isolation, request.cache,   request.core_type, request.divided};
}

inline Request RequestOf(const Holding& holding) {
  return {holding.group,  holding.cpus.size(), holding.movable, holding.cores,
          holding.spread, holding.isolation,   std::nullopt,    holding.preferred,
          holding.cache,  holding.core_type,   holding.divided};
}

// CPUs of a holding that no longer are what it asked for, such as half of a core whose other thread
// has come online.
struct Unmet {
  CpuSet cpus;
  const char* asked = "";  // Such as "whole cores".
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
