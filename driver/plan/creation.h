// What a holder is told when the container is created.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "driver/plan/node_plan.h"

namespace dra_cpu::plan {

inline constexpr char kSharedCpusetVariable[] = "DRA_SHARED_CPUSET";

// The variables of a container that holds something, by name.
std::map<std::string, std::string> DecideVariables(const ContainerPlan& plan);

// DPDK's --lcores: "0@4,1@5", or with shared CPUs "0@(0-3),1@4,2@5".
std::string LcoreMap(const Split& split);

}  // namespace dra_cpu::plan
