#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "topology/cpu_set.h"

namespace dra_cpu::enforce {

// Whether this is the kubelet's cgroup for all pods, under either cgroup driver.
bool IsPodsRoot(const std::filesystem::path& cgroup);

// The containers' cgroups, of either version. Each `container` is a cgroup as the runtime names it:
// a path, or systemd's "slice:prefix:name". NotFound means that it is gone, or not visible.
class Cgroups {
 public:
  explicit Cgroups(const std::filesystem::path& host_root) : root_(host_root / "sys/fs/cgroup") {}

  // The CPUs that the kernel lets it run on.
  absl::StatusOr<CpuSet> ReadCpus(std::string_view container) const;

  // The same for the cgroup of its pod, and for the one that holds all pods.
  absl::StatusOr<CpuSet> ReadPodCpus(std::string_view container) const;
  absl::StatusOr<CpuSet> ReadKubepodsCpus(std::string_view container) const;

  // The memory nodes that it is configured with.
  absl::StatusOr<CpuSet> ReadMems(std::string_view container) const;

  // Takes effect at once, but the runtime and systemd may each put their own value back.
  absl::Status WriteCpus(std::string_view container, const CpuSet& cpus) const;

  // Gives its pod the weight of a request for `cpus` CPUs, unless it has more.
  absl::Status RaisePodWeight(std::string_view container, int64_t cpus) const;

  // Removes the CFS quota of its pod, if that has one.
  absl::Status LiftPodQuota(std::string_view container) const;

 private:
  struct File {
    std::filesystem::path path;
    std::string line;
  };
  struct Names;

  absl::StatusOr<File> Read(const std::filesystem::path& folder, const Names& names) const;
  absl::StatusOr<CpuSet> ReadSet(const std::filesystem::path& folder, const Names& names) const;

  std::filesystem::path root_;
};

}  // namespace dra_cpu::enforce
