#pragma once

#include <filesystem>
#include <string>

#include "absl/status/statusor.h"
#include "driver/base/disk.h"
#include "driver/config/paths.h"
#include "topology/cpu_set.h"

namespace dra_cpu::host {

// The node, as the enforcers of this folder reach it.
struct Host {
  Disk& disk;
  Paths paths;
  std::filesystem::path own_proc = "/proc";  // The daemon's, which with hostPID shows everything.
};

// Each reads one of the kernel's files. NotFound means that it is missing.
absl::StatusOr<std::string> ReadSetting(const std::filesystem::path& file);
absl::StatusOr<CpuSet> ReadCpuList(const std::filesystem::path& file);
absl::StatusOr<CpuSet> ReadCpuMask(const std::filesystem::path& file);

absl::Status WriteSetting(Disk& disk, const std::filesystem::path& file, const std::string& value);

// Hex in 32-bit words, and no more of them than needed, since the kernel refuses spare ones.
std::string KernelMask(const CpuSet& cpus);

}  // namespace dra_cpu::host
