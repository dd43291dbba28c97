#pragma once

#include <string>
#include <vector>

#include "driver/state/ledger.h"
#include "topology/cpu_set.h"

namespace dra_cpu::runtime {

struct ContainerReport {
  std::string id;
  state::ObjectRef pod;
  std::string name;
  std::string cgroups_path;  // As the runtime gives it.
  bool running = false;
  std::vector<std::string> claim_uids;
  CpuSet exclusive;         // Empty for a plain container.
  CpuSet wanted;            // Its whole cpuset.
  bool lost_claim = false;  // It was created with a claim that the ledger no longer has.
  bool held_back = false;   // The update to `wanted` is in no hurry, and has not been sent yet.
};

// What the NRI plugin knows at one moment.
struct Report {
  bool connected = false;
  std::string runtime;  // Name and version, once known.
  std::string error;    // Why it is not connected, with the fix.
  CpuSet pool;
  std::vector<ContainerReport> containers;
};

}  // namespace dra_cpu::runtime
