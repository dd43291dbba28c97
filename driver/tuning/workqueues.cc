#include "driver/tuning/workqueues.h"

#include "driver/base/status.h"

namespace dra_cpu::tuning {
namespace {

constexpr char kWorkqueueMask[] = "sys/devices/virtual/workqueue/cpumask";

}  // namespace

absl::StatusOr<std::vector<Mask>> Workqueues::List(const Wanted& /*wanted*/,
                                                   Shortfalls& /*shortfalls*/) {
  ASSIGN_OR_RETURN(const CpuSet cpus, ReadCpuMask(host().paths.host_root / kWorkqueueMask));
  return std::vector<Mask>{{"cpumask", cpus}};
}

absl::Status Workqueues::Set(const std::string& /*key*/, const CpuSet& cpus) {
  return WriteSetting(host().disk, host().paths.host_root / kWorkqueueMask, KernelMask(cpus));
}

}  // namespace dra_cpu::tuning
