#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "topology/cpu_set.h"

namespace dra_cpu::runtime {

// Those of the kubelet's settings that can work against the driver.
struct KubeletConfig {
  CpuSet reserved_system_cpus;
};

// Asks the node's running kubelet, since neither its files nor its flags tell all. Returns
// FailedPrecondition outside a pod.
absl::StatusOr<KubeletConfig> FetchKubeletConfig(const std::string& node_name);

}  // namespace dra_cpu::runtime
