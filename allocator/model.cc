#include "allocator/model.h"

#include <algorithm>
#include <functional>
#include <map>
#include <tuple>
#include <utility>

namespace dra_cpu::allocator {
namespace {

struct PlacedCpu {
  Slot place;
  int id = 0;
};

auto SlotOrder(const Slot& slot) { return std::tie(slot.cell, slot.l3, slot.core_type, slot.core); }

void AddGroups(const Machine& machine, Model& model) {
  const auto add = [&](GroupId id, const CpuSet& cpus, bool memoryless) {
    model.groups.push_back({.id = id, .cpus = cpus});
    model.memoryless.push_back(memoryless);
  };
  add({Level::kMachine, 0}, machine.online, false);
  for (const Socket& socket : machine.sockets) add({Level::kSocket, socket.id}, socket.cpus, false);
  for (const NumaNode& node : machine.numa_nodes) {
    if (node.eligible()) add({Level::kNuma, node.id}, node.cpus, node.kind == NodeKind::kCpuOnly);
  }
}

// Describes every online CPU, by id.
std::vector<Slot> LocateCpus(const Machine& machine, const Model& model) {
  std::vector<Slot> places(model.cpu_limit);
  const auto number = [&](const std::vector<CpuSet>& sets, int Slot::* field) {
    for (int i = 0; i < std::ssize(sets); ++i) {
      for (int cpu : sets[i] & machine.online) places[cpu].*field = i;
    }
  };
  number(machine.l3_groups, &Slot::l3);
  number(machine.core_types, &Slot::core_type);
  for (int i = 0; i < std::ssize(machine.cores); ++i) {
    const CpuSet threads = machine.cores[i] & machine.online;
    for (int cpu : threads) {
      places[cpu].core = i;
      places[cpu].core_width = threads.size();
    }
  }
  for (int i = kMachineGroup + 1; i < std::ssize(model.groups); ++i) {
    const Group& group = model.groups[i];
    const auto field = group.id.level == Level::kSocket ? &Slot::socket : &Slot::node;
    for (int cpu : group.cpus & machine.online) places[cpu].*field = i;
  }
  for (int cpu : machine.online - model.fastest) places[cpu].speed = CoreType::kEfficiency;
  for (int cpu : model.isolated) places[cpu].isolated = Isolated::kYes;
  return places;
}

void AddCells(const CpuSet& online, std::vector<Slot>& places, Model& model) {
  std::map<std::pair<int, int>, int> known;
  for (int cpu : online) {
    Slot& place = places[cpu];
    const auto [cell, added] = known.try_emplace({place.socket, place.node}, model.cells.size());
    place.cell = cell->second;
    if (!added) continue;
    model.cells.push_back({.socket = place.socket, .node = place.node});
  }
}

// Firmware may number the nodes of two sockets in turn, so ids alone will not do.
std::vector<int> Positions(const Model& model) {
  const int count = static_cast<int>(model.groups.size());
  std::vector<int> positions(count);
  for (const Cell& cell : model.cells) {
    positions[cell.socket] = cell.socket;
    positions[cell.node] = std::max(positions[cell.node], cell.socket * count + cell.node);
  }
  return positions;
}

void Absorb(CompleteCore& whole, const Slot& place, std::span<const int> cpus) {
  if (whole.cpus.empty()) whole.place = place;
  if (whole.place.isolated != place.isolated) whole.place.isolated = Isolated::kPartly;
  if (whole.place.speed != place.speed) whole.place.speed = CoreType::kAny;
  whole.cpus.insert(whole.cpus.end(), cpus.begin(), cpus.end());
}

std::vector<CompleteCore> FindCompleteCores(const std::vector<PlacedCpu>& cpus) {
  std::vector<CompleteCore> cores;
  CompleteCore core;
  for (const PlacedCpu& cpu : cpus) {
    if (core.place.core != cpu.place.core) core.cpus.clear();
    Absorb(core, cpu.place, {&cpu.id, 1});
    if (std::ssize(core.cpus) == cpu.place.core_width) cores.push_back(std::exchange(core, {}));
  }
  return cores;
}

void AddSlot(const Slot& slot, std::span<const int> cpus, SlotTable& table) {
  for (int group : {kMachineGroup, slot.socket, slot.node}) {
    table.in_group[group].push_back(static_cast<int>(table.slots.size()));
  }
  table.slots.push_back(slot);
  table.cpus.insert(table.cpus.end(), cpus.begin(), cpus.end());
}

// First fit, widest first. Isolated cores lead so that they end up together.
void Bundle(std::vector<const CompleteCore*>& cores, size_t step, std::vector<CompleteCore>& full) {
  std::ranges::stable_sort(cores, std::greater(), [](const CompleteCore* core) {
    return std::pair(core->cpus.size(), core->place.isolated);
  });
  std::vector<CompleteCore> open;
  for (const CompleteCore* core : cores) {
    auto bundle = std::ranges::find_if(open, [&](const CompleteCore& candidate) {
      return candidate.cpus.size() + core->cpus.size() <= step;
    });
    if (bundle == open.end()) bundle = open.emplace(open.end());
    Absorb(*bundle, core->place, core->cpus);
    if (bundle->cpus.size() < step) continue;
    full.push_back(std::move(*bundle));
    open.erase(bundle);
  }
}

}  // namespace

Model::Model(const Machine& machine, const CpuSet& grantable_cpus, Unit grant_unit, Fill node_fill,
             const CpuSet& last_resort)
    : unit(grant_unit),
      fill(node_fill),
      step(unit == Unit::kCore ? std::max(1, ThreadsPerCore(machine)) : 1),
      cpu_limit(machine.online.empty() ? 0 : machine.online.back() + 1),
      grantable(grantable_cpus & machine.online),
      isolated(machine.isolated & machine.online),
      tickless(machine.tickless),
      has_last_resort(last_resort.Intersects(grantable)),
      fastest(machine.core_types.empty() ? machine.online : machine.core_types[0] & machine.online),
      core_types(static_cast<int>(machine.core_types.size())),
      cores(machine.cores),
      caches(machine.l3_groups) {
  for (CpuSet& cache : caches) cache &= machine.online;
  const int widest = ThreadsPerCore(machine);
  if (unit == Unit::kCpu && std::ssize(cores) * widest == machine.online.size())
    common_width = widest;
  AddGroups(machine, *this);
  std::vector<Slot> places = LocateCpus(machine, *this);
  for (int cpu : last_resort& grantable) places[cpu].last_resort = true;
  AddCells(machine.online, places, *this);
  position = Positions(*this);

  std::vector<PlacedCpu> cpus;
  for (int cpu : grantable) cpus.push_back({places[cpu], cpu});
  std::ranges::stable_sort(cpus, {}, [](const PlacedCpu& cpu) { return SlotOrder(cpu.place); });
  complete_cores = FindCompleteCores(cpus);

  CpuSet usable;
  if (unit == Unit::kCore) {
    for (const CompleteCore& core : complete_cores) {
      for (int cpu : core.cpus) usable.Add(cpu);
      if (std::ssize(core.cpus) < step) has_narrow_cores = true;
    }
    idle_slots = PackCores(*this, std::vector<int>(cpu_limit, kFree));
  } else {
    usable = grantable;
    idle_slots.in_group.resize(groups.size());
    for (const PlacedCpu& cpu : cpus) AddSlot(cpu.place, {&cpu.id, 1}, idle_slots);
  }
  for (Group& group : groups) group.grantable = group.cpus & usable;
}

std::optional<int> Model::Find(GroupId id) const {
  const auto group = std::ranges::lower_bound(groups, id, {}, &Group::id);
  if (group == groups.end() || group->id != id) return std::nullopt;
  return static_cast<int>(group - groups.begin());
}

SlotTable PackCores(const Model& model, std::span<const int> owners) {
  std::map<std::pair<int, int>, std::vector<const CompleteCore*>> by_cell_and_owner;
  for (const CompleteCore& core : model.complete_cores) {
    by_cell_and_owner[{core.place.cell, CommonOwner(core.cpus, owners)}].push_back(&core);
  }
  std::vector<CompleteCore> bundles;
  for (auto& [key, cores] : by_cell_and_owner) Bundle(cores, model.step, bundles);
  std::ranges::sort(bundles, {}, [](const CompleteCore& core) { return SlotOrder(core.place); });

  SlotTable table;
  table.in_group.resize(model.groups.size());
  for (CompleteCore& bundle : bundles) {
    bundle.place.core_width = 1;
    AddSlot(bundle.place, bundle.cpus, table);
  }
  return table;
}

int CommonOwner(std::span<const int> cpus, std::span<const int> owners) {
  const int owner = owners[cpus.front()];
  for (int cpu : cpus.subspan(1)) {
    if (owners[cpu] != owner) return kBlocked;
  }
  return owner;
}

}  // namespace dra_cpu::allocator
