#include "driver/cluster/driver_presence.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "driver/base/status.h"
#include "driver/cluster/listing.h"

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

Json TrimDaemonPod(const Json& pod) {
  const Json& container = DaemonContainer(pod);
  if (container.is_null()) return nullptr;
  Json trimmed;
  trimmed["metadata"] =
      Only(At(pod, "metadata"), {"namespace", "name", "uid", "labels", "annotations",
                                 "ownerReferences", "creationTimestamp", "deletionTimestamp"});
  trimmed["spec"] = Only(At(pod, "spec"), {"nodeName", "serviceAccountName"});
  trimmed["spec"]["containers"][0] = Only(container, {"name", "image", "command", "args", "env"});
  trimmed["status"] = Only(At(pod, "status"), {"conditions"});
  for (const Json& status : At(pod, "status", "containerStatuses")) {
    if (At(status, "name") != At(container, "name")) continue;
    trimmed["status"]["containerStatuses"][0] = Only(status, {"name", "state", "lastState"});
  }
  return trimmed;
}

std::string LastLineOf(std::string text) {
  absl::StripAsciiWhitespace(&text);
  return text.substr(text.rfind('\n') + 1, 600);
}

}  // namespace

const Json& DaemonContainer(const Json& pod) {
  static const Json none;
  const Json& containers = At(pod, "spec", "containers");
  const auto found = std::find_if(containers.begin(), containers.end(), RunsDaemon);
  return found == containers.end() ? none : *found;
}

const Json& DaemonContainerStatus(const Json& pod) {
  static const Json none;
  for (const Json& status : At(pod, "status", "containerStatuses")) {
    if (At(status, "name") == At(DaemonContainer(pod), "name")) return status;
  }
  return none;
}

bool IsReadyPod(const Json& pod) {
  const Json& conditions = At(pod, "status", "conditions");
  return At(pod, "metadata", "deletionTimestamp").is_null() &&
         std::any_of(conditions.begin(), conditions.end(), [](const Json& condition) {
           return TextAt(condition, "type") == "Ready" && TextAt(condition, "status") == "True";
         });
}

std::string FailureOfDaemon(const Json& pod) {
  if (IsReadyPod(pod)) return "";
  const Json& status = DaemonContainerStatus(pod);
  const Json& waiting = At(status, "state", "waiting");
  const Json& ended =
      At(status, At(status, "state").contains("terminated") ? "state" : "lastState", "terminated");
  if (!ended.is_null() && !At(status, "state").contains("running")) {
    return absl::StrFormat(
        "it exited with status %d: %s", IntegerAt(ended, "exitCode").value_or(0),
        LastLineOf(TextAt(ended, ended.contains("message") ? "message" : "reason")));
  }
  if (TextAt(waiting, "message").empty()) return "";
  return TextAt(waiting, "reason") + ": " + LastLineOf(TextAt(waiting, "message"));
}

absl::StatusOr<std::vector<Json>> ListDaemonPods(api::Reader& client, const std::string& node) {
  std::string path = "/api/v1/pods?labelSelector=" + api::Escape(kDaemonLabel);
  if (!node.empty()) path += "&fieldSelector=" + api::Escape("spec.nodeName=" + node);
  return Within("cannot list pods", ListTrimmed(client, path, TrimDaemonPod));
}

std::map<std::string, DaemonState> DaemonStates(const std::vector<Json>& pods) {
  std::map<std::string, DaemonState> states;
  for (const Json& pod : pods) {
    if (DaemonContainer(pod).is_null()) continue;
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
    if (DaemonContainer(pod).is_null()) continue;
    if (IsReadyPod(pod)) return std::nullopt;
    const std::string name = TextAt(pod, "metadata", "name");
    obstacle = {
        absl::StrFormat("%s, or not fully: its pod %s is not ready", cause, name),
        absl::StrFormat("see kubectl -n %s logs %s", TextAt(pod, "metadata", "namespace"), name)};
  }
  return obstacle;
}

}  // namespace dra_cpu::cluster
