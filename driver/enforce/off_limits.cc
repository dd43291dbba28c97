#include "driver/enforce/off_limits.h"

#include "driver/runtime/cri/client.h"

namespace dra_cpu::enforce {

absl::StatusOr<CpuSet> FindOffLimits(const Cgroups& cgroups, const CpuSet& online,
                                     const std::vector<plan::Container>& containers) {
  for (const plan::Container& container : containers) {
    const absl::StatusOr<CpuSet> allowed = cgroups.ReadKubepodsCpus(container.cgroups_path);
    if (allowed.ok() && allowed->Intersects(online)) return online - *allowed;
  }
  return absl::NotFoundError("no container shows the cgroup of all pods");
}

CpuSet ProbeOffLimits(const Paths& paths, const CpuSet& online) {
  cri::Client client(paths.cri_socket);
  const absl::StatusOr<std::vector<plan::Container>> listed = client.List({});
  if (!listed.ok() || listed->empty()) return {};
  const absl::StatusOr<plan::Container> oldest = client.Inspect(listed->back(), {});
  if (!oldest.ok()) return {};
  return FindOffLimits(Cgroups(paths.host_root), online, {*oldest}).value_or(CpuSet());
}

}  // namespace dra_cpu::enforce
