#include "driver/enforce/host/host.h"

#include <cstdint>
#include <vector>

#include "absl/strings/ascii.h"
#include "driver/base/status.h"

namespace dra_cpu::host {

absl::StatusOr<std::string> ReadSetting(const std::filesystem::path& file) {
  ASSIGN_OR_RETURN(std::string text, ReadFile(file, 1 << 20));
  absl::StripAsciiWhitespace(&text);
  return text;
}

absl::StatusOr<CpuSet> ReadCpuList(const std::filesystem::path& file) {
  ASSIGN_OR_RETURN(const std::string text, ReadSetting(file));
  return Within(file.native(), CpuSet::Parse(text));
}

absl::StatusOr<CpuSet> ReadCpuMask(const std::filesystem::path& file) {
  ASSIGN_OR_RETURN(const std::string text, ReadSetting(file));
  return Within(file.native(), CpuSet::ParseMask(text));
}

absl::Status WriteSetting(Disk& disk, const std::filesystem::path& file, const std::string& value) {
  return disk.Write(file, value + "\n", 0644);
}

std::string KernelMask(const CpuSet& cpus) {
  std::vector<uint32_t> words(cpus.empty() ? 1 : cpus.back() / 32 + 1);
  for (const int cpu : cpus) words[cpu / 32] |= uint32_t{1} << (cpu % 32);
  std::string mask = absl::StrFormat("%x", words.back());
  for (size_t i = words.size() - 1; i > 0; --i) absl::StrAppendFormat(&mask, ",%08x", words[i - 1]);
  return mask;
}

}  // namespace dra_cpu::host
