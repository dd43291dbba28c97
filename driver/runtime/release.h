#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/config/paths.h"
#include "driver/state/ledger.h"
#include "topology/machine.h"

namespace dra_cpu::runtime {

struct ReleasedContainer {
  enum class Outcome {
    kVerified,  // Its cgroup has every CPU.
    kStored,    // The runtime has stored the update, and there is no cgroup to read.
    kFailed,
  };

  state::ObjectRef pod;
  std::string name;
  CpuSet before;
  CpuSet after;
  bool memory_widened = false;
  Outcome outcome = Outcome::kFailed;
};

// Gives every container all online CPUs, and all memory nodes if the driver narrowed them. Returns
// the containers that lacked some. No daemon may be running, or it would pin them again.
absl::StatusOr<std::vector<ReleasedContainer>> ReleaseContainers(const Paths& paths,
                                                                 const Machine& machine);

}  // namespace dra_cpu::runtime
