// How `dra-cpu doctor` judges what it found on a node.
#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/config/paths.h"
#include "driver/daemon/report.h"
#include "topology/cpu_set.h"

namespace dra_cpu::cli {

// A running container's cpuset, as the daemon wants it and as its cgroup has it.
struct CpusetReading {
  std::string id;
  std::string name;  // "namespace/pod/container".
  CpuSet wanted;
  absl::StatusOr<CpuSet> real;  // NotFound if there is no such cgroup.

  bool differs() const { return real.ok() && *real != wanted; }
};

inline constexpr std::chrono::milliseconds kRecheckPause(250);

// An update may be on its way, so a difference counts only if it outlasts the two seconds that the
// daemon has to repair it. `read_again` waits for kRecheckPause first.
std::vector<CpusetReading> Settle(std::vector<CpusetReading> readings,
                                  const std::function<std::vector<CpusetReading>()>& read_again);

struct Findings {
  Paths paths;
  absl::StatusOr<daemon::Report> report;
  absl::Status layout;  // Of reading the machine and applying the configuration to it.
  std::string layout_warning;
  absl::Status cpu_manager_policy;
  absl::StatusOr<size_t> ledger_claims;
  std::vector<CpusetReading> cpusets;

  // These stand in for the report while the daemon does not answer.
  Pinning configured_pinning = Pinning::kNri;
  bool has_nri_socket = false;
  bool has_plugin_registry = false;
  bool has_registration_socket = false;
};

struct Check {
  enum class Result { kOk, kSkipped, kWarning, kFailed };

  std::string name;
  Result result = Result::kOk;
  std::string detail;  // For a warning or a failure, the cause and the fix.
};

std::vector<Check> JudgeNode(const Findings& findings);

}  // namespace dra_cpu::cli
