#include "topology/machine.h"

#include <algorithm>

namespace dra_cpu {

std::string_view Name(NodeKind kind) {
  switch (kind) {
    case NodeKind::kCpuMemory:
      return "cpu-memory";
    case NodeKind::kCpuOnly:
      return "cpu-only";
    case NodeKind::kDeviceMemory:
      return "device-memory";
    case NodeKind::kEmpty:
      break;
  }
  return "empty";
}

std::string_view Name(MemorySource source) {
  switch (source) {
    case MemorySource::kNone:
      return "none";
    case MemorySource::kGpu:
      return "gpu";
    case MemorySource::kCxl:
      return "cxl";
    case MemorySource::kPmem:
      return "pmem";
    case MemorySource::kSoftReserved:
      return "soft-reserved";
    case MemorySource::kUnknown:
      break;
  }
  return "unknown";
}

std::optional<MemorySource> ParseMemorySource(std::string_view name) {
  using enum MemorySource;
  for (const MemorySource source : {kGpu, kCxl, kPmem, kSoftReserved, kUnknown}) {
    if (Name(source) == name) return source;
  }
  return std::nullopt;
}

int ThreadsPerCore(const Machine& machine) {
  int widest = 1;
  for (const CpuSet& core : machine.cores) widest = std::max(widest, core.size());
  return widest;
}

CpuSet WholeCoresOf(const Machine& machine, const CpuSet& cpus) {
  CpuSet threads;
  for (const CpuSet& core : machine.cores) {
    if (core.Intersects(cpus)) threads |= core;
  }
  return threads;
}

}  // namespace dra_cpu
