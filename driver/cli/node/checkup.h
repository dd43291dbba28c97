// How `dra-cpu doctor` judges what it found on a node.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/cluster/check.h"
#include "driver/cluster/permissions.h"
#include "driver/config/paths.h"
#include "driver/publish/report.h"
#include "driver/runtime/kubelet_config.h"

namespace dra_cpu::cli {

using cluster::Check;

struct Examination {
  Paths paths;
  absl::StatusOr<publish::Report> report;
  absl::Status layout;  // Of reading the machine and applying the configuration to it.
  std::string layout_warning;
  absl::Status cpu_manager_policy;
  absl::StatusOr<runtime::KubeletConfig> kubelet_settings = absl::UnknownError("not asked");
  absl::StatusOr<size_t> ledger_claims;

  // What the API server says. Unset outside the daemon's pod.
  std::optional<absl::StatusOr<cluster::Permissions>> missing_permissions;
  std::optional<Check> rollout;

  Machine machine;
  absl::StatusOr<Json> node = absl::UnknownError("not asked");  // Only with device memory.

  // These stand in for the report while the daemon does not answer.
  Pinning configured_pinning = Pinning::kNri;
  bool has_nri_socket = false;
  bool has_plugin_registry = false;
  bool has_registration_socket = false;
};

std::vector<Check> JudgeNode(const Examination& found);

}  // namespace dra_cpu::cli
