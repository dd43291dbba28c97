#include <functional>
#include <map>

#include "topology/readers.h"

namespace dra_cpu::sysfs {
namespace {

// Intel's hybrid processors have a performance monitoring unit for each type.
std::vector<CpuSet> TypesByMonitoringUnit(const Tree& tree) {
  std::vector<CpuSet> types;
  for (const char* unit : {"/devices/cpu_core", "/devices/cpu_atom", "/devices/cpu_lowpower"}) {
    CpuSet cpus = ReadHint(tree.sys + unit, {{"cpus"}});
    if (!cpus.empty()) types.push_back(std::move(cpus));
  }
  return types;
}

// Cores of one design differ a little in capacity: a DGX Spark has 997, 1017 and 1024 beside 718
// and 731. So a type takes in every core within 15% of its fastest.
std::vector<CpuSet> TypesByCapacity(const Tree& tree, const Machine& machine) {
  std::map<int, CpuSet, std::greater<>> by_capacity;
  for (const CpuSet& core : machine.cores) {
    const std::optional<int> capacity = ReadInt(tree.Cpu(core.back()) + "/cpu_capacity");
    if (!capacity && by_capacity.empty()) break;  // This kernel has no such file.
    if (capacity) by_capacity[*capacity] |= core;
  }
  std::vector<CpuSet> types;
  int fastest = 0;
  for (const auto& [capacity, cpus] : by_capacity) {
    if (types.empty() || capacity < 0.85 * fastest) {
      types.emplace_back();
      fastest = capacity;
    }
    types.back() |= cpus;
  }
  return types;
}

}  // namespace

void ReadCoreTypes(const Tree& tree, Machine& machine) {
  std::vector<CpuSet> types = TypesByMonitoringUnit(tree);
  if (types.empty()) types = TypesByCapacity(tree, machine);
  types.push_back(machine.online);  // Whatever is left comes last.
  CpuSet left = machine.online;
  for (const CpuSet& type : types) {
    if (type.Intersects(left)) machine.core_types.push_back(type & left);
    left -= type;
  }
}

}  // namespace dra_cpu::sysfs
