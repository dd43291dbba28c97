#include <algorithm>
#include <map>
#include <utility>

#include "topology/machine.h"
#include "topology/readers.h"

namespace dra_cpu {
namespace {

// The index in `groups` of each CPU, by id.
template <typename Group>
std::vector<int> IndexByCpu(const Machine& machine, const std::vector<Group>& groups) {
  std::vector<int> index(machine.mask_width);
  for (int i = 0; std::cmp_less(i, groups.size()); ++i) {
    for (const int cpu : groups[i].cpus) index[cpu] = i;
  }
  return index;
}

// A hypervisor can present siblings that are in different sockets or nodes. They share nothing.
void SplitStraddlingCores(Machine& machine) {
  const std::vector<int> socket = IndexByCpu(machine, machine.sockets);
  const std::vector<int> node = IndexByCpu(machine, machine.numa_nodes);
  const auto place_of = [&](int cpu) { return std::pair(socket[cpu], node[cpu]); };
  const auto straddles = [&](const CpuSet& core) {
    for (auto cpu = core.begin(); *cpu != core.back(); ++cpu) {
      if (place_of(*cpu) != place_of(core.back())) return true;
    }
    return false;
  };
  if (std::ranges::none_of(machine.cores, straddles)) return;

  std::vector<CpuSet> cores;
  for (const CpuSet& core : machine.cores) {
    std::map<std::pair<int, int>, CpuSet> parts;
    for (const int cpu : core) parts[place_of(cpu)].Add(cpu);
    for (auto& [place, part] : parts) cores.push_back(std::move(part));
  }
  std::ranges::sort(cores, {}, &CpuSet::front);
  machine.cores = std::move(cores);
}

}  // namespace

absl::StatusOr<Machine> ReadMachine(const std::filesystem::path& host_root,
                                    const MemoryOverrides& overrides) {
  const sysfs::Tree tree(host_root);
  Machine machine;
  for (const auto step : {sysfs::ReadCpuStates, sysfs::ReadCpuGroups, sysfs::ReadNumaNodes}) {
    if (absl::Status status = step(tree, machine); !status.ok()) return status;
  }
  SplitStraddlingCores(machine);
  sysfs::ReadCoreTypes(tree, machine);
  sysfs::ReadMemorySources(tree, overrides, machine);
  sysfs::ReadPcieRoots(tree, machine);
  return machine;
}

std::string HotplugFingerprint(const std::filesystem::path& host_root) {
  const sysfs::Tree tree(host_root);
  std::string fingerprint;
  for (const std::string& path :
       {tree.cpus + "/online", tree.nodes + "/online", tree.nodes + "/has_memory"}) {
    fingerprint += sysfs::Read(path).value_or("") + ";";
  }
  return fingerprint + sysfs::MemoryFingerprint(tree);
}

}  // namespace dra_cpu
