#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "driver/plan/container.h"
#include "topology/cpu_set.h"

namespace dra_cpu::enforce {

// Whether this is the kubelet's cgroup for all pods, under either cgroup driver.
bool IsPodsRoot(const std::filesystem::path& cgroup);

// An error names only the file, and not its folder.
absl::Status WriteCgroupFile(const std::filesystem::path& path, std::string line);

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

  // The same two for where its processes are, which for a sandboxed one is its pod's cgroup.
  absl::StatusOr<CpuSet> ReadCpusOf(const plan::Container& container) const;
  absl::Status WriteCpusOf(const plan::Container& container, const CpuSet& cpus) const;

  // Whether it exists, and no process has ever run in it.
  bool HasNeverRun(std::string_view container) const;

  // Its CPU time so far. Only in cgroup v2.
  absl::StatusOr<std::chrono::microseconds> ReadUse(std::string_view container) const;

  // CFS quotas, in microseconds for each period; 0 stands for none.
  absl::StatusOr<int64_t> ReadPodQuota(std::string_view container) const;
  absl::Status WritePodQuota(std::string_view container, int64_t quota) const;
  absl::Status WriteQuota(std::string_view container, int64_t quota) const;

  // A file of its cgroup in one tree: "" for cgroup v2, or else a controller of v1.
  absl::StatusOr<std::filesystem::path> PathOf(std::string_view tree, std::string_view container,
                                               std::string_view file) const;
  absl::StatusOr<std::string> ReadText(std::string_view tree, std::string_view container,
                                       std::string_view file) const;

  // Its cpu.max, or in cgroup v1 its cpu.cfs_quota_us.
  absl::StatusOr<std::filesystem::path> FindQuotaFile(std::string_view container) const;

 private:
  struct File {
    std::filesystem::path path;
    std::string line;
  };
  struct Names;

  absl::StatusOr<File> Read(const std::filesystem::path& folder, const Names& names) const;
  absl::StatusOr<CpuSet> ReadSet(const std::filesystem::path& folder, const Names& names) const;
  bool IsUnused(const std::filesystem::path& folder) const;
  absl::Status SetQuota(const std::filesystem::path& folder, int64_t quota) const;

  std::filesystem::path root_;
};

}  // namespace dra_cpu::enforce
