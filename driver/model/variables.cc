#include "driver/model/variables.h"

#include "driver/base/names.h"
#include "topology/numa.h"

namespace dra_cpu::model {

std::map<std::string, std::string> CpuVariables(
    const Machine& machine, const std::map<std::string, CpuSet>& cpus_by_claim_uid) {
  std::map<std::string, std::string> variables;
  CpuSet all;
  for (const auto& [uid, cpus] : cpus_by_claim_uid) {
    variables[kClaimVariablePrefix + uid] = cpus.ToString();
    all |= cpus;
  }
  variables["DRA_CPUSET"] = all.ToString();
  variables["DRA_CPU_MASK"] = all.ToMask(machine.mask_width);
  variables["DRA_NUMA_NODES"] = NodesOf(machine, all).ToString();
  variables["DRA_NUMA_MEMORY_NODES"] = MemoryNodesOf(machine, all).ToString();
  variables["DRA_NUMA_ELIGIBLE_NODES"] = EligibleNodes(machine).ToString();
  variables["DRA_NUMA_DEVICE_MEMORY_NODES"] = DeviceMemoryNodes(machine).ToString();
  return variables;
}

}  // namespace dra_cpu::model
