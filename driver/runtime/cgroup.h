#pragma once

#include <filesystem>
#include <string_view>

#include "absl/status/statusor.h"
#include "topology/cpu_set.h"

namespace dra_cpu::runtime {

// The CPUs that the kernel lets a container run on, from cgroup v1 or v2 under
// `host_root`/sys/fs/cgroup. `cgroups_path` is the runtime's: a path, or systemd's
// "slice:prefix:name". Returns NotFound if the cgroup is gone, or is not visible from here.
absl::StatusOr<CpuSet> ReadCgroupCpus(const std::filesystem::path& host_root,
                                      std::string_view cgroups_path);

}  // namespace dra_cpu::runtime
