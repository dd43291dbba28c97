#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "allocator/types.h"
#include "driver/base/json.h"
#include "topology/cpu_set.h"
#include "topology/machine.h"

namespace dra_cpu {

enum class Pinning { kNri, kOff };

// The shared CPUs that a mixed container runs on.
enum class MixedSharedSet { kAuto, kPool, kFloor };

// Which NUMA node a new claim goes to: the first that fits it, or the emptiest.
enum class Placement { kPack, kSpread };

// Who chooses a claim's CPUs: this driver, or a scheduler that names them.
enum class CpuChooser { kDriver, kExternal };

// What Prepare does for a pod that requests less CPU than it claims.
enum class UncoveredClaims { kWarn, kRefuse };

// CPUs by their number rather than their ids, so that one value fits every machine.
struct CpuAmount {
  enum class Unit { kCores, kCoresPerNumaNode, kPercent };

  Unit unit = Unit::kCores;
  int count = 0;

  friend bool operator==(const CpuAmount&, const CpuAmount&) = default;
};

// Which of the host's settings the daemon may change for a claim.
struct TuningRights {
  bool enabled = false;
  bool kernel_threads = false;
  bool threads = false;  // Those of containers. It does not need `enabled`.
};

// Which pods get automatic claims, and what those ask for where no template says otherwise.
struct AutoClaimsConfig {
  bool enabled = false;
  std::set<std::string> namespaces;  // "*" stands for all.
  std::string device_class = "machine.dra.cpu";
  Json cpu_config = Json::object();
};

// The configuration file. docs/configuration.md describes each key.
struct Config {
  CpuSet reserved_cpus;
  std::optional<CpuSet> shared_cpus;  // Unset: the lowest CPU that is not reserved or isolated.
  CpuAmount reserved_amount;          // These two stand in place of the ids above.
  CpuAmount shared_amount;
  std::set<std::string> reserved_namespaces;
  UncoveredClaims uncovered_claims = UncoveredClaims::kWarn;
  bool whole_cores = false;
  Pinning pinning = Pinning::kNri;
  MixedSharedSet mixed_shared_set = MixedSharedSet::kAuto;
  Placement placement = Placement::kPack;
  MemoryOverrides memory_nodes;
  int64_t reserved_memory = 0;  // Bytes, on each NUMA node.
  bool publish_node_allocatable_mapping = false;
  AutoClaimsConfig auto_claims;

  // As written. PublishedLevels() and PublishesBudgets() fill in the defaults.
  std::set<allocator::Level> levels;
  std::optional<bool> budgets;
  allocator::Level group_by = allocator::Level::kNuma;  // What class dra.cpu means here.
  CpuChooser chooser = CpuChooser::kDriver;

  // dra-driver-cpu's spellings of --node-name and --kubeconfig. The flags win.
  std::string hostname_override;
  std::filesystem::path kubeconfig;

  TuningRights tuning;  // From flags and not from the file, since they go with the pod's mounts.
  CpuSet kubelet_reserved_cpus;  // The kubelet's reservedSystemCPUs, as it reports them.
};

// An empty path gives the defaults. Errors name the file, the line and the fix.
absl::StatusOr<Config> LoadConfig(const std::filesystem::path& path);

// The keys that LoadConfig() can read.
std::vector<std::string> ConfigKeys();

// What the chart accepts for one of those, as a JSON schema.
Json SchemaOfConfigKey(const std::string& key);

// Never empty.
std::set<allocator::Level> PublishedLevels(const Config& config);

bool PublishesBudgets(const Config& config);

}  // namespace dra_cpu
