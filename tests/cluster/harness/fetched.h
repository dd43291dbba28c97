#pragma once

#include <string>

#include "absl/strings/ascii.h"
#include "tests/cluster/harness/rig.h"

namespace dra_cpu::e2e {

// The path of something that tests/cluster/fetch provides. The first call on a machine is slow.
inline std::string Fetched(const std::string& what) {
  const Output fetched = Run({SourcePath("tests/cluster/fetch"), what}, {.timeout = seconds(900)});
  return std::string(absl::StripAsciiWhitespace(fetched.Checked()));
}

}  // namespace dra_cpu::e2e
