// How `dra-cpu doctor` judges what it found on a node.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/config/paths.h"
#include "driver/publish/report.h"
#include "driver/runtime/kubelet_config.h"

namespace dra_cpu::cli {

struct Examination {
  Paths paths;
  absl::StatusOr<publish::Report> report;
  absl::Status layout;  // Of reading the machine and applying the configuration to it.
  std::string layout_warning;
  absl::Status cpu_manager_policy;
  absl::StatusOr<runtime::KubeletConfig> kubelet_settings = absl::UnknownError("not asked");
  absl::StatusOr<size_t> ledger_claims;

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

std::vector<Check> JudgeNode(const Examination& found);

}  // namespace dra_cpu::cli
