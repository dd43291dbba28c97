// The machine, indexed for planning. Internal to the allocator, like every header here but
// allocator.h, mobility.h and types.h.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "allocator/types.h"
#include "topology/cpu_set.h"
#include "topology/machine.h"

namespace dra_cpu::allocator {

// Who has a CPU or a slot: the index of a tenant, or one of these.
inline constexpr int kFree = -1;
inline constexpr int kBlocked = -2;  // Held in a way that no plan can change.

inline constexpr int kMachineGroup = 0;

// Where a socket and a NUMA node overlap, as indexes into Model::groups.
struct Cell {
  int socket = 0;
  int node = 0;
};

enum class Isolated { kNo, kPartly, kYes };

// The smallest thing granted: a CPU or, with Unit::kCore, one step's worth of complete cores.
struct Slot {
  int cell = 0;
  int socket = 0;  // Index into Model::groups.
  int node = 0;    // Index into Model::groups.
  int l3 = 0;
  int core_type = 0;                        // Its rank, from the fastest.
  CoreType speed = CoreType::kPerformance;  // kAny if its cores are of both kinds.
  int core = 0;
  int core_width = 1;  // Slots that make its core whole, grantable or not.
  Isolated isolated = Isolated::kNo;
  bool last_resort = false;
};

// Slots are ordered by cell, L3 cache, core type and core, so within a cell each of those is a run.
struct SlotTable {
  std::vector<Slot> slots;
  std::vector<int> cpus;                   // Model::step of them for each slot.
  std::vector<std::vector<int>> in_group;  // Ascending, for each of Model::groups.
};

// A core all of whose online threads are grantable.
struct CompleteCore {
  Slot place;
  std::vector<int> cpus;
};

struct Model {
  Model(const Machine& machine, const CpuSet& grantable_cpus, Unit grant_unit, Fill node_fill,
        const CpuSet& last_resort);

  // The index of a group, unless the machine lacks it.
  std::optional<int> Find(GroupId id) const;

  Unit unit;
  Fill fill;
  int step;
  int cpu_limit;     // Above every online CPU's id.
  CpuSet grantable;  // Whatever the unit.
  CpuSet isolated;
  CpuSet tickless;
  bool has_last_resort;
  CpuSet fastest;  // The performance cores.
  int core_types;
  int common_width = 1;  // The slots to a core, if all cores have the same number.
  std::vector<CpuSet> cores;
  std::vector<CpuSet> caches;  // Indexed by Slot::l3.
  std::vector<Group> groups;
  std::vector<bool> memoryless;  // For each group.

  // For each group, where it lies among those of its level: by socket, then by id. The scheduler is
  // sent to the lowest NUMA node and wide requests to the highest, so that they meet late.
  std::vector<int> position;

  std::vector<Cell> cells;
  std::vector<CompleteCore> complete_cores;  // In slot order.
  bool has_narrow_cores = false;             // Whether a step can take several cores.
  SlotTable idle_slots;                      // The slots while nothing is held.
};

// Packs complete cores into slots. Cores narrower than a step share a slot with others of the same
// cell and owner; those left over get none. `owners` is indexed by CPU.
SlotTable PackCores(const Model& model, std::span<const int> owners);

// The owner of all of `cpus`, or kBlocked if they have several.
int CommonOwner(std::span<const int> cpus, std::span<const int> owners);

}  // namespace dra_cpu::allocator
