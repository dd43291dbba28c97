#pragma once

#include "tests/cluster/harness/rig.h"

namespace dra_cpu::e2e {

// Runs `kubectl dra-cpu ARGUMENTS` with the packaged plugin, by default as the cluster's
// administrator.
inline Output TryPlugin(const Rig& rig, const Words& arguments, const Words& environment = {}) {
  return rig.Exec(
      Words{"env"} + environment +
      Words{"sh", "-c", R"(PATH=$0:$PATH kubectl dra-cpu "$@")", BuildDir() / "plugin"} +
      arguments);
}

}  // namespace dra_cpu::e2e
