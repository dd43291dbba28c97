#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "topology/cpu_set.h"
#include "topology/machine.h"

namespace dra_cpu {

enum class Pinning { kNri, kOff };

// The shared CPUs that a mixed container runs on.
enum class MixedSharedSet { kAuto, kPool, kFloor };

// The configuration file. docs/configuration.md describes each key.
struct Config {
  CpuSet reserved_cpus;
  std::optional<CpuSet> shared_cpus;  // Unset: the lowest CPU that is not reserved or isolated.
  bool whole_cores = false;
  Pinning pinning = Pinning::kNri;
  MixedSharedSet mixed_shared_set = MixedSharedSet::kAuto;
  MemoryOverrides memory_nodes;
  bool publish_node_allocatable_mapping = false;

  // dra-driver-cpu's spellings of --node-name and --kubeconfig. The flags win.
  std::string hostname_override;
  std::filesystem::path kubeconfig;
};

// An empty path gives the defaults. Errors name the file, the line and the fix.
absl::StatusOr<Config> LoadConfig(const std::filesystem::path& path);

}  // namespace dra_cpu
