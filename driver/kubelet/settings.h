#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "topology/cpu_set.h"

namespace dra_cpu::kubelet {

// Those of the kubelet's settings that can work against the driver.
struct Settings {
  CpuSet reserved_system_cpus;
  std::string topology_manager_policy;  // Empty if it is off.
  std::string memory_manager_policy;    // Likewise.
};

// Asks the node's running kubelet, since neither its files nor its flags tell all. Returns
// FailedPrecondition outside a pod.
absl::StatusOr<Settings> FetchSettings(const std::string& node_name);

}  // namespace dra_cpu::kubelet
