#pragma once

#include <string>

#include "absl/strings/ascii.h"
#include "tests/cluster/harness/rig.h"

namespace dra_cpu::cluster {

// The path of Debian's "promtool", or of a "dpdk-image". The first call on a machine downloads it.
inline std::string FromDebian(const std::string& what) {
  const Output fetched = Run({SourcePath("tests/cluster/fetch"), what}, {.timeout = seconds(900)});
  return std::string(absl::StripAsciiWhitespace(fetched.Checked()));
}

}  // namespace dra_cpu::cluster
