// What a holder is told, and its pod is warned of, when the container is created.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "driver/pinning/node_plan.h"

namespace dra_cpu::pinning {

inline constexpr char kSharedCpusetVariable[] = "DRA_SHARED_CPUSET";

struct PodWarning {
  std::string_view reason;
  std::string message;
};

// The variables of a container that holds something, by name.
std::map<std::string, std::string> DecideVariables(const ContainerPlan& plan);

// DPDK's --lcores: "0@4,1@5", or with shared CPUs "0@(0-3),1@4,2@5".
std::string LcoreMap(const Split& split);

std::vector<PodWarning> DecideWarnings(const ContainerPlan& plan, const Policy& policy);

}  // namespace dra_cpu::pinning
