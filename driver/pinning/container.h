// Containers as plain records: the little that the driver keeps of what the runtime says.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "driver/state/ledger.h"
#include "topology/cpu_set.h"

namespace dra_cpu::pinning {

inline constexpr std::string_view kCpusAnnotation = "dra.cpu/cpus";      // "exclusive" or "mixed".
inline constexpr std::string_view kMemoryAnnotation = "dra.cpu/memory";  // "local".
inline constexpr std::string_view kAssignedAnnotation = "dra.cpu/assigned";  // We set its cpuset.
inline constexpr std::string_view kLiveMountPoint = "/run/dra-cpu";

// A container only ever moves forward through these. A runtime can lose an update to one that is
// not running yet.
enum class Phase { kCreated, kRunning, kStopped };

// The resources that the driver manages.
struct Resources {
  CpuSet cpus;             // Empty: those of the parent cgroup.
  CpuSet mems;             // Empty: left alone.
  bool unlimited = false;  // Without a CFS quota. In an update, false leaves the quota alone.

  friend bool operator==(const Resources&, const Resources&) = default;
};

struct Update {
  std::string container_id;
  Resources resources;
};

// What is settled when a container is first seen, or first holds a claim. It is kept in the
// container's annotations, so that neither a resize nor a restart of the driver changes it.
struct Mode {
  std::optional<bool> mixed;  // Unset for a container that has never held a claim.
  bool narrowed_memory = false;
  std::optional<CpuSet> own_cpus;  // The reserved CPUs that it came with, which it keeps; or none.
};

struct Container {
  std::string id;
  std::string sandbox_id;
  std::string name;
  state::ObjectRef pod;
  std::string cgroups_path;
  Phase phase = Phase::kCreated;

  // What its variables claim. Neither proves anything until it is checked against the ledger.
  std::vector<std::string> tokens;
  std::vector<std::string> named_claim_uids;

  // In thousandths of a CPU; 0 where there is none.
  int64_t shares_millis = 0;  // Its CPU request, as far as its CPU shares tell.
  int64_t limit_millis = 0;
  int64_t pod_limit_millis = 0;

  Mode mode;
  std::string live_folder;  // What is mounted at kLiveMountPoint, if anything.

  Resources stored;       // In the runtime's spec, which the cgroup need not match.
  bool in_doubt = false;  // It needs an update even if `stored` looks right.

  // "namespace/pod/container".
  std::string ToString() const { return pod.ToString() + "/" + name; }

  // Each takes one part of the container's OCI spec, which NRI and CRI both show.
  void ReadVariable(std::string_view variable);
  void ReadAnnotation(std::string_view key, std::string_view value);
  void ReadMount(std::string_view destination, std::string_view source);
};

// The inverses of the kubelet's conversions. 0 stands for a field that is not set.
int64_t MillisOfShares(uint64_t shares);
int64_t MillisOfQuota(int64_t quota, uint64_t period);

// `resources` with the fields that `changes` sets.
Resources Overlay(Resources resources, const Resources& changes);

}  // namespace dra_cpu::pinning
