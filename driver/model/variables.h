#pragma once

#include <map>
#include <string>

#include "topology/cpu_set.h"
#include "topology/machine.h"

namespace dra_cpu::model {

// The variables that describe exclusive CPUs to a container, by name: DRA_CPUSET, one
// DRA_CPUSET_<UID> for each entry of `cpus_by_claim_uid`, DRA_CPU_MASK and the four DRA_NUMA_*.
std::map<std::string, std::string> CpuVariables(
    const Machine& machine, const std::map<std::string, CpuSet>& cpus_by_claim_uid);

}  // namespace dra_cpu::model
