// Whether the daemons are the ones that their DaemonSets ask for. An old daemon runs on until its
// successor is ready, so a bad upgrade leaves every node working, and looking well.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/api/client.h"
#include "driver/cluster/check.h"
#include "driver/model/pod.h"

namespace dra_cpu::cluster {

absl::StatusOr<std::vector<Json>> ListDaemonSets(api::Reader& client);

// One check if all is well, else one for each DaemonSet that is not. `pods` are all the daemons'.
std::vector<Check> JudgeRollouts(const std::vector<Json>& daemon_sets,
                                 const std::vector<Json>& pods, model::WallTime now);

// The same for the DaemonSet of one daemon's pod, which may list only pods.
Check CheckSuccessors(api::Reader& client, const std::string& node, const std::string& pod_uid);

}  // namespace dra_cpu::cluster
