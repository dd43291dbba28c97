#include "driver/runtime/version.h"

#include <array>
#include <charconv>

namespace dra_cpu::runtime {
namespace {

using VersionNumbers = std::array<int, 3>;

// Consumes the numbers at the start of "v1.2.3-rc1". Missing ones are 0.
VersionNumbers ConsumeVersion(std::string_view& text) {
  VersionNumbers numbers{};
  char separator = 'v';
  for (int& number : numbers) {
    if (text.starts_with(separator)) text.remove_prefix(1);
    separator = '.';
    if (text.starts_with('-')) break;
    const char* end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
    text.remove_prefix(end - text.data());
  }
  return numbers;
}

}  // namespace

bool KeepsThreadAffinity(std::string_view kernel_release) {
  return ConsumeVersion(kernel_release) >= VersionNumbers{6, 2, 0};
}

bool TakesUnsolicitedUpdates(std::string_view nri_version) {
  constexpr VersionNumbers kFixed = {0, 12, 1};
  const VersionNumbers version = ConsumeVersion(nri_version);
  const bool prerelease = nri_version.starts_with('-');
  return version > kFixed || (version == kFixed && !prerelease);
}

bool RegistrationCanStall(std::string_view runtime_name, std::string_view runtime_version) {
  const VersionNumbers version = ConsumeVersion(runtime_version);
  return runtime_name == "containerd" &&
         version >= (version[0] < 2 ? VersionNumbers{1, 7, 26} : VersionNumbers{2, 0, 3});
}

}  // namespace dra_cpu::runtime
