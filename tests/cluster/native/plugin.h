#pragma once

#include "tests/cluster/harness/rig.h"

namespace dra_cpu::e2e {

// Runs `kubectl dra-cpu ARGUMENTS` as the cluster's administrator.
inline Output TryPlugin(const Rig& rig, const Words& arguments) {
  return rig.Exec(Words{"sh", "-c", R"(PATH=$0:$PATH kubectl dra-cpu "$@")", BuildDir()} +
                  arguments);
}

}  // namespace dra_cpu::e2e
