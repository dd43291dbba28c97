#include "driver/enforce/host/workqueues.h"

#include "driver/base/status.h"

namespace dra_cpu::host {
namespace {

constexpr char kWorkqueueMask[] = "sys/devices/virtual/workqueue/cpumask";
// What was last written to that file, which shows it less the CPUs of any isolated partition.
// Kernels before 6.8 take nothing out, and lack this one.
constexpr char kRequestedMask[] = "sys/devices/virtual/workqueue/cpumask_requested";

}  // namespace

absl::StatusOr<std::vector<Mask>> Workqueues::List(const Wanted& /*wanted*/,
                                                   model::Findings& /*findings*/) {
  const std::filesystem::path& root = host().paths.host_root;
  std::error_code absent;
  const char* file = exists(root / kRequestedMask, absent) ? kRequestedMask : kWorkqueueMask;
  ASSIGN_OR_RETURN(const CpuSet cpus, ReadCpuMask(root / file));
  return std::vector<Mask>{{"cpumask", cpus}};
}

absl::Status Workqueues::Set(const std::string& /*key*/, const CpuSet& cpus) {
  return WriteSetting(host().disk, host().paths.host_root / kWorkqueueMask, KernelMask(cpus));
}

}  // namespace dra_cpu::host
