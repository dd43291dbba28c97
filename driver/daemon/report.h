// What the daemon tells `dra-cpu status` and `dra-cpu doctor`, over a socket that only root can
// open.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/config/config.h"
#include "driver/enforce/report.h"
#include "topology/cpu_set.h"

namespace dra_cpu::daemon {

// Something the daemon needs in order to be ready.
struct Condition {
  std::string name;     // "kubelet", "runtime", "slices" or "state".
  std::string problem;  // With its fix. Empty while all is well.
};

struct Report {
  std::string version;
  std::string node_name;
  Pinning pinning = Pinning::kNri;
  CpuSet reserved;
  CpuSet floor;
  std::vector<Condition> conditions;

  // What the daemon can work without, less well. Each is empty while all is well.
  std::string pods_problem;
  std::string cri_problem;
  CpuSet inherited_affinity;
  std::vector<std::string> warnings;  // Such as a claim whose CPUs went offline.
  enforce::Report runtime;
};

// Returns Unavailable if no daemon answers within a few seconds.
absl::StatusOr<Report> FetchReport(const std::filesystem::path& socket);

}  // namespace dra_cpu::daemon
