#include "driver/cluster/driver_presence.h"

#include <algorithm>

#include "absl/strings/str_format.h"

namespace dra_cpu::cluster {
namespace {

// By what it runs, since an installation can change every name and label.
bool RunsDaemon(const Json& container) {
  const auto has = [&](const char* list, const auto& matches) {
    return std::any_of(At(container, list).begin(), At(container, list).end(), matches);
  };
  const auto is_run = [](const Json& word) { return TextAt(word) == "run"; };
  const auto is_program = [](const Json& word) { return TextAt(word).ends_with("dra-cpu"); };
  const auto is_setting = [](const Json& entry) {
    return TextAt(entry, "name").starts_with("DRA_CPU_");
  };
  return (has("args", is_run) || has("command", is_run)) &&
         (has("command", is_program) || has("env", is_setting) ||
          TextAt(container, "image").find("dra-cpu") != std::string::npos);
}

bool IsReadyPod(const Json& pod) {
  const Json& conditions = At(pod, "status", "conditions");
  return At(pod, "metadata", "deletionTimestamp").is_null() &&
         std::any_of(conditions.begin(), conditions.end(), [](const Json& condition) {
           return TextAt(condition, "type") == "Ready" && TextAt(condition, "status") == "True";
         });
}

}  // namespace

std::map<std::string, DaemonState> DaemonStates(const std::vector<Json>& pods) {
  std::map<std::string, DaemonState> states;
  for (const Json& pod : pods) {
    if (std::ranges::none_of(At(pod, "spec", "containers"), RunsDaemon)) continue;
    DaemonState& state = states[TextAt(pod, "spec", "nodeName")];
    state = std::max(state, IsReadyPod(pod) ? DaemonState::kReady : DaemonState::kNotReady);
  }
  return states;
}

std::optional<Obstacle> AbsentDriver(const std::vector<Json>& pods, const std::string& node) {
  const std::string cause = "the driver is not running on node " + node;
  Obstacle obstacle{
      cause + ", which has no dra-cpu pod",
      "if it should be, check the DaemonSet's nodeSelector, affinity and tolerations"};
  for (const Json& pod : pods) {
    const Json& containers = At(pod, "spec", "containers");
    if (std::none_of(containers.begin(), containers.end(), RunsDaemon)) continue;
    if (IsReadyPod(pod)) return std::nullopt;
    const std::string name = TextAt(pod, "metadata", "name");
    obstacle = {
        absl::StrFormat("%s, or not fully: its pod %s is not ready", cause, name),
        absl::StrFormat("see kubectl -n %s logs %s", TextAt(pod, "metadata", "namespace"), name)};
  }
  return obstacle;
}

}  // namespace dra_cpu::cluster
