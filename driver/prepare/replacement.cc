#include "driver/prepare/replacement.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "driver/api/pod_reader.h"
#include "driver/base/status.h"
#include "driver/prepare/allocation.h"

namespace dra_cpu::prepare {
namespace {

std::string NamespacedPath(const char* group, const Json& pod, const char* resource,
                           const std::string& name) {
  return absl::StrFormat("%s/namespaces/%s/%s/%s", group,
                         api::Escape(TextAt(pod, "metadata", "namespace")), resource,
                         api::Escape(name));
}

// Whether a rule of a Job's podFailurePolicy can apply to the pod once it is marked and deleted.
bool MayMatch(const Json& rule, const Json& pod) {
  constexpr int kExitCodeOfDeleted = 137;  // The kubelet gives it to containers that never ran too.
  if (const Json& codes = At(rule, "onExitCodes"); codes.is_object()) {
    const bool listed = std::ranges::count(At(codes, "values"), Json(kExitCodeOfDeleted)) > 0;
    return listed == (TextAt(codes, "operator") == "In");
  }
  return std::ranges::any_of(At(rule, "onPodConditions"), [&](const Json& pattern) {
    const auto is_same = [&](const Json& has) { return At(has, "type") == At(pattern, "type"); };
    return TextAt(pattern, "type") == "DisruptionTarget" ||
           std::ranges::any_of(At(pod, "status", "conditions"), is_same);
  });
}

// The first rule that matches decides. With none, the deletion counts against the backoffLimit.
bool IgnoresDisruption(const Json& job, const Json& pod) {
  const auto is_disruption = [](const Json& pattern) {
    return TextAt(pattern, "type") == "DisruptionTarget" && TextAt(pattern, "status") == "True";
  };
  for (const Json& rule : At(job, "spec", "podFailurePolicy", "rules")) {
    if (TextAt(rule, "action") != "Ignore") {
      if (MayMatch(rule, pod)) return false;
    } else if (std::ranges::any_of(At(rule, "onPodConditions"), is_disruption)) {
      return true;
    }
  }
  return false;
}

absl::Status CheckController(api::Reader& api, const Json& pod) {
  const Json& owner = ControllerOf(pod);
  const std::string kind = TextAt(owner, "apiVersion") + " " + TextAt(owner, "kind");
  // A LeaderWorkerSet owns StatefulSets, and restarts a whole group when one pod goes.
  if (At(pod, "metadata", "labels").contains("leaderworkerset.sigs.k8s.io/name")) {
    return absl::FailedPreconditionError("its whole group would be restarted");
  }
  if (kind == "apps/v1 ReplicaSet" || kind == "apps/v1 StatefulSet" ||
      kind == "v1 ReplicationController") {
    return absl::OkStatus();
  }
  if (kind != "batch/v1 Job") {
    return absl::FailedPreconditionError("no controller is sure to make it again on another node");
  }
  ASSIGN_OR_RETURN(const Json job,
                   api.Get(NamespacedPath("/apis/batch/v1", pod, "jobs", TextAt(owner, "name"))));
  if (At(job, "metadata", "uid") == At(owner, "uid") && IgnoresDisruption(job, pod)) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(
      "its Job would count that as a failure, having no podFailurePolicy that ignores "
      "DisruptionTarget");
}

// Whether a node label with this value is on one node only. Storage drivers have labels of their
// own for that, whose value is the node's name.
bool NamesOneNode(const std::string& key, const Json& value, const Json& pod) {
  return key == "kubernetes.io/hostname" || value == At(pod, "spec", "nodeName");
}

bool SelectsOneNode(const Json& selector, const Json& pod) {
  const auto is_narrow = [&](const Json& requirement) {
    const Json& values = At(requirement, "values");
    return TextAt(requirement, "operator") == "In" && values.size() == 1 &&
           NamesOneNode(TextAt(requirement, "key"), values.front(), pod);
  };
  const Json& terms = At(selector, "nodeSelectorTerms");
  // Several narrow terms may name several nodes, but only the node's labels would tell.
  return !terms.empty() && std::ranges::all_of(terms, [&](const Json& term) {
    return std::ranges::any_of(At(term, "matchExpressions"), is_narrow) ||
           std::ranges::any_of(At(term, "matchFields"), is_narrow);
  });
}

absl::Status CheckSelectors(const Json& pod) {
  bool tied = SelectsOneNode(
      At(pod, "spec", "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution"),
      pod);
  for (const auto& [key, value] : At(pod, "spec", "nodeSelector").items()) {
    tied |= NamesOneNode(key, value, pod);
  }
  return tied ? absl::FailedPreconditionError("it may run only on this node") : absl::OkStatus();
}

absl::Status CheckVolumes(api::Reader& api, const Json& pod) {
  for (const Json& volume : At(pod, "spec", "volumes")) {
    const std::string name = TextAt(volume, "persistentVolumeClaim", "claimName");
    if (name.empty()) continue;
    ASSIGN_OR_RETURN(const Json claim,
                     api.Get(NamespacedPath("/api/v1", pod, "persistentvolumeclaims", name)));
    ASSIGN_OR_RETURN(const Json bound, api.Get("/api/v1/persistentvolumes/" +
                                               api::Escape(TextAt(claim, "spec", "volumeName"))));
    if (SelectsOneNode(At(bound, "spec", "nodeAffinity", "required"), pod)) {
      return absl::FailedPreconditionError("its volume " + name + " is on this node");
    }
  }
  return absl::OkStatus();
}

// A claim stays allocated, and so on this node, for as long as anything else has reserved it.
absl::Status CheckClaims(api::Reader& api, const Json& object) {
  const model::Pod pod = api::ReadPod(object);
  for (const std::string& name : pod.claim_names) {
    ASSIGN_OR_RETURN(const Json claim, api.Get(api::PathOf({pod.ref.name_space, name})));
    const auto is_another = [&](const Json& user) { return TextAt(user, "uid") != pod.ref.uid; };
    if (At(claim, "status", "allocation").contains("nodeSelector") &&
        std::ranges::any_of(At(claim, "status", "reservedFor"), is_another)) {
      return absl::FailedPreconditionError("others keep its claim " + name + " on this node");
    }
  }
  return absl::OkStatus();
}

}  // namespace

const Json& ControllerOf(const Json& pod) {
  static const Json none;
  for (const Json& owner : At(pod, "metadata", "ownerReferences")) {
    if (IsTrueAt(owner, "controller")) return owner;
  }
  return none;
}

absl::Status CheckReplaceable(api::Reader& api, const Json& pod) {
  RETURN_IF_ERROR(CheckController(api, pod));
  RETURN_IF_ERROR(CheckSelectors(pod));
  RETURN_IF_ERROR(CheckVolumes(api, pod));
  return CheckClaims(api, pod);
}

}  // namespace dra_cpu::prepare
