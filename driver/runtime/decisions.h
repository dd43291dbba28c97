// What a container should get. All are functions of their arguments alone.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "driver/config/config.h"
#include "driver/runtime/container.h"
#include "driver/runtime/holdings.h"
#include "driver/state/layout.h"

namespace dra_cpu::runtime {

inline constexpr char kSharedCpusetVariable[] = "DRA_SHARED_CPUSET";

// Never empty.
struct SharedCpus {
  CpuSetRef pool;       // For plain containers.
  CpuSetRef for_mixed;  // The pool, or the floor.

  friend bool operator==(const SharedCpus&, const SharedCpus&) = default;
};

// The two parts of a container's cpuset. They hold online CPUs only, and are never both empty.
struct Split {
  CpuSet exclusive;
  CpuSetRef shared;

  friend bool operator==(const Split&, const Split&) = default;
};

struct Assignment {
  Split split;
  Resources resources;

  friend bool operator==(const Assignment&, const Assignment&) = default;
};

struct PodWarning {
  std::string_view reason;
  std::string message;
};

// Turns kAuto into kPool or kFloor.
MixedSharedSet ResolveSharedSet(MixedSharedSet configured, std::string_view kernel_release);

SharedCpus DecideSharedCpus(const state::Layout& layout, const CpuSet& taken, MixedSharedSet mixed);

// The container's marks, with whatever was still open settled by what it holds.
Marks DecideMarks(const Container& container, const Held& held);

Assignment DecideAssignment(const Machine& machine, const SharedCpus& shared, const Held& held,
                            const Marks& marks);

// Whether a container that has `actual` needs no update.
bool Satisfies(const Resources& actual, const Resources& wanted);

// The nodes that a container's memory may come from when nothing narrows them.
CpuSet AllMemoryNodes(const Machine& machine);

// The variables of a container that holds something, by name.
std::map<std::string, std::string> DecideVariables(const Machine& machine, const Held& held,
                                                   const Split& split);

// DPDK's --lcores: "0@4,1@5", or with shared CPUs "0@(0-3),1@4,2@5".
std::string LcoreMap(const Split& split);

std::vector<PodWarning> DecideWarnings(const Container& container, const Split& split);

}  // namespace dra_cpu::runtime
