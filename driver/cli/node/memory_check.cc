#include "driver/cli/node/memory_check.h"

#include <algorithm>

#include "driver/base/quantity.h"
#include "driver/base/status.h"
#include "driver/cli/command.h"
#include "driver/publish/slices/device_memory.h"

namespace dra_cpu::cli {
namespace {

constexpr int64_t kMebibyte = int64_t{1} << 20;

// The kubelet leaves huge pages out of the allocatable memory too.
int64_t OrdinaryMemoryBesideCpus(const Machine& machine) {
  uint64_t bytes = 0;
  for (const NumaNode& node : machine.numa_nodes) {
    if (!node.eligible()) continue;
    bytes += node.memory_bytes.value_or(0);
    for (const auto& [page_bytes, count] : node.huge_pages) bytes -= page_bytes * count;
  }
  return static_cast<int64_t>(bytes);
}

std::string AmountToReserve(int64_t bytes) {
  return FormatBytes((bytes + kMebibyte - 1) / kMebibyte * kMebibyte);
}

}  // namespace

std::optional<cluster::Check> CheckAllocatableMemory(const Machine& machine,
                                                     const absl::StatusOr<Json>& node) {
  using enum cluster::Check::Result;
  constexpr char kName[] = "memory";
  const slices::DeviceMemory device = slices::DeviceMemoryOf(machine);
  if (device.bytes == 0) return std::nullopt;
  const std::string subject =
      absl::StrFormat("device memory (%s on NUMA node%s %s)", DescribeBytes(device.bytes),
                      device.nodes.size() == 1 ? "" : "s", device.nodes.ToString());
  const std::string fix = absl::StrFormat(
      "unless pods are meant to use it, the memory in the kubelet's systemReserved should be %s "
      "more than the system needs",
      AmountToReserve(device.bytes));
  const absl::StatusOr<int64_t> millis =
      node.ok() ? MilliOf(At(*node, "status", "allocatable", "memory")) : node.status();
  if (!millis.ok()) {
    return cluster::Check{
        kName, kWarning,
        absl::StrFormat("cannot tell whether the node's allocatable memory counts %s: %s; %s",
                        subject, millis.status().message(), fix)};
  }
  const int64_t allocatable = *millis / 1000;
  const int64_t beside_cpus = OrdinaryMemoryBesideCpus(machine);
  if (allocatable <= beside_cpus)
    return cluster::Check{kName, kOk, "the node's allocatable memory leaves out " + subject};
  return cluster::Check{
      kName, kWarning,
      absl::StrFormat("the node's allocatable memory of %s counts %s, and the CPUs' own is only "
                      "%s; %s, and at least %s more than now",
                      DescribeBytes(allocatable), subject, DescribeBytes(beside_cpus), fix,
                      AmountToReserve(allocatable - beside_cpus))};
}

}  // namespace dra_cpu::cli
