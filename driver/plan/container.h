// Containers as plain records: the little that the driver keeps of what the runtime says.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <chrono>
#include "driver/model/claim.h"
#include "driver/model/pod.h"
#include "topology/cpu_set.h"

namespace dra_cpu::plan {

inline constexpr std::string_view kCpusAnnotation = "dra.cpu/cpus";  // "exclusive" or "mixed".
inline constexpr std::string_view kAutomaticAnnotation = "dra.cpu/automatic";
inline constexpr std::string_view kMemoryAnnotation = "dra.cpu/memory";      // "local".
inline constexpr std::string_view kAssignedAnnotation = "dra.cpu/assigned";  // We set its cpuset.
// A holder's CPU limit and its pod's, in thousandths. They are for when no API server can be asked.
inline constexpr std::string_view kLimitAnnotation = "dra.cpu/limit";
inline constexpr std::string_view kPodLimitAnnotation = "dra.cpu/pod-limit";
inline constexpr std::string_view kLiveMountPoint = "/run/dra-cpu";

// CPU shares stop growing here, so a request that reads as this much may be any larger one.
inline constexpr int64_t kLargestSharesMillis = 256'000;

// A container only ever moves forward through these. A runtime can lose an update to one that is
// not running yet.
enum class Phase { kCreated, kRunning, kStopped };

// The resources that the driver manages.
struct Resources {
  CpuSet cpus;               // Empty: those of the parent cgroup.
  CpuSet mems;               // Empty: left alone.
  bool unlimited = false;    // Without a CFS quota. In an update, false leaves the quota alone.
  int64_t quota_micros = 0;  // Only in an update: the quota to put back, if any.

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
  bool automatic =
      false;  // It has had CPUs of its own with no ResourceClaim, from us or the kubelet.
};

// What only CRI's list says of a container.
struct Listing {
  model::WallTime created;
  bool restarted = false;        // It is not the first of its name in its pod.
  std::chrono::seconds grace{};  // Its pod's terminationGracePeriodSeconds.
};

struct Container {
  std::string id;
  std::string sandbox_id;
  std::string name;
  model::ObjectRef pod;
  std::string cgroups_path;
  Phase phase = Phase::kCreated;
  Listing listing;
  // Its processes live in a sandbox such as gVisor or Kata, which runs in its pod's cgroup.
  bool sandboxed = false;
  bool pod_gone = false;  // Its pod was in the API server, and no longer is.

  // What its variables claim. Neither proves anything until it is checked against the ledger.
  std::vector<std::string> tokens;
  std::vector<std::string> named_claim_uids;

  // In thousandths of a CPU; 0 where there is none.
  int64_t shares_millis = 0;  // Its CPU request, as far as its CPU shares tell.
  bool resized = false;       // That has changed since the driver first saw it.
  bool pinned_late = false;   // It was created on other CPUs than those of its automatic claim.
  int64_t limit_millis = 0;   // Also while it is lifted.
  int64_t pod_limit_millis = 0;
  bool mode_noted = false;  // Which of those annotations it was created with.
  bool limit_noted = false;
  int64_t quota_period_micros = 0;  // 0 where the kubelet enforces no CPU limits.

  Mode mode;
  std::string live_folder;  // What is mounted at kLiveMountPoint, if anything.

  Resources stored;              // In the runtime's spec, which the cgroup need not match.
  bool update_required = false;  // It needs an update even if `stored` looks right.
  uint64_t revision = 0;         // Changes whenever the runtime may have touched its cgroup.

  // "namespace/pod/container".
  std::string ToString() const { return pod.ToString() + "/" + name; }

  // Whether it has or had a claim, so that the driver may have lifted its limit.
  bool has_held_claim() const {
    return mode.mixed.has_value() || mode.automatic || !tokens.empty() || !named_claim_uids.empty();
  }

  // A holder that an earlier release created. Its threads may be bound to any CPU of the pool.
  bool predates_shared_parts() const { return mode_noted && !limit_noted; }

  // Whether the kubelet has put it where it weighs least, which is what protects a lender.
  bool best_effort() const { return cgroups_path.find("besteffort") != std::string::npos; }

  bool has_cpuset_of_its_size() const {
    return !stored.cpus.empty() && shares_millis == int64_t{1000} * stored.cpus.size();
  }

  // Each takes one part of the container's OCI spec, which NRI and CRI both show.
  void ReadVariable(std::string_view variable);
  void ReadAnnotation(std::string_view key, std::string_view value);
  void ReadMount(std::string_view destination, std::string_view source);
  void ReadRuntime(std::string_view handler_or_type);
};

// The inverses of the kubelet's conversions. 0 stands for a field that is not set.
int64_t MillisOfShares(uint64_t shares);
int64_t MillisOfQuota(int64_t quota, uint64_t period);

// The kubelet's own conversion.
int64_t QuotaOfMillis(int64_t millis, int64_t period);

// `resources` with the fields that `changes` sets.
Resources Overlay(Resources resources, const Resources& changes);

}  // namespace dra_cpu::plan
