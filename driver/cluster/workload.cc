#include "driver/cluster/workload.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "driver/base/status.h"
#include "driver/cluster/driver_presence.h"
#include "driver/cluster/listing.h"

namespace dra_cpu::cluster {
namespace {

struct WorkloadKind {
  const char* name;
  const char* short_name;
  const char* api;
};

constexpr auto kWorkloadKinds = std::to_array<WorkloadKind>({
    {"Pod", "po", "/api/v1"},
    {"Deployment", "deploy", "/apis/apps/v1"},
    {"StatefulSet", "sts", "/apis/apps/v1"},
    {"DaemonSet", "ds", "/apis/apps/v1"},
    {"ReplicaSet", "rs", "/apis/apps/v1"},
    {"Job", "job", "/apis/batch/v1"},
    {"CronJob", "cj", "/apis/batch/v1"},
    {"ReplicationController", "rc", "/api/v1"},
});

std::string PluralOf(const WorkloadKind& kind) { return absl::AsciiStrToLower(kind.name) + "s"; }

// kubectl -o name prints a group too, as in deployment.apps/web.
absl::StatusOr<const WorkloadKind*> KindCalled(const std::string& written) {
  const std::string word = absl::AsciiStrToLower(written.substr(0, written.find('.')));
  std::vector<std::string> known;
  for (const WorkloadKind& kind : kWorkloadKinds) {
    if (word == kind.short_name || word == PluralOf(kind) || word + "s" == PluralOf(kind))
      return &kind;
    known.push_back(absl::AsciiStrToLower(kind.name));
  }
  return Invalid("cannot find the pods of a \"%s\"; name one of them, or a %s", written,
                 absl::StrJoin(known.begin() + 1, known.end(), ", "));
}

// A LabelSelector, or a ReplicationController's plain map, as a query.
std::string SelectorText(const Json& selector, bool is_plain) {
  std::vector<std::string> terms;
  for (const auto& label : (is_plain ? selector : At(selector, "matchLabels")).items())
    terms.push_back(label.key() + "=" + TextAt(label.value()));
  for (const Json& expression : At(selector, "matchExpressions")) {
    const std::string key = TextAt(expression, "key");
    const std::string relation = absl::AsciiStrToLower(TextAt(expression, "operator"));
    std::vector<std::string> values;
    for (const Json& value : At(expression, "values")) values.push_back(TextAt(value));
    terms.push_back(relation == "exists" ? key
                    : relation == "doesnotexist"
                        ? "!" + key
                        : absl::StrFormat("%s %s (%s)", key, relation, absl::StrJoin(values, ",")));
  }
  return absl::StrJoin(terms, ",");
}

// Empty if it can have no pods.
absl::StatusOr<std::string> SelectorOfPods(api::Reader& client, const std::string& scope,
                                           const std::string& kind, const Json& object) {
  if (kind != "CronJob")
    return SelectorText(At(object, "spec", "selector"), kind == "ReplicationController");
  const auto uid_if_own = [&](const Json& job) {
    for (const Json& owner : At(job, "metadata", "ownerReferences")) {
      if (At(owner, "uid") == At(object, "metadata", "uid")) return At(job, "metadata", "uid");
    }
    return Json();
  };
  ASSIGN_OR_RETURN(const std::vector<Json> uids,
                   Within("cannot list Jobs",
                          ListTrimmed(client, "/apis/batch/v1" + scope + "jobs", uid_if_own)));
  if (uids.empty()) return "";
  Json selector;
  selector["matchExpressions"][0] = {
      {"key", "batch.kubernetes.io/controller-uid"}, {"operator", "In"}, {"values", uids}};
  return SelectorText(selector, false);
}

}  // namespace

absl::StatusOr<Workload> FindWorkload(api::Reader& client, const std::string& name_space,
                                      const std::string& reference) {
  const size_t slash = reference.find('/');
  ASSIGN_OR_RETURN(const WorkloadKind* kind,
                   KindCalled(slash == std::string::npos ? "pod" : reference.substr(0, slash)));
  Workload workload{.kind = kind->name, .name = reference.substr(slash + 1)};
  if (workload.name.empty() || workload.name.starts_with('.') ||
      workload.name.find('/') != std::string::npos) {
    return Invalid("\"%s\" is not a name; write POD or KIND/NAME, such as deploy/web", reference);
  }
  if (workload.kind == "Pod") {
    workload.pods = {workload.name};
    return workload;
  }
  const std::string scope = "/namespaces/" + api::Escape(name_space) + "/";
  const absl::StatusOr<Json> object =
      client.Get(kind->api + scope + PluralOf(*kind) + "/" + api::Escape(workload.name));
  if (absl::IsNotFound(object.status())) {
    return absl::NotFoundError(absl::StrFormat(
        "there is no %s \"%s\" in namespace \"%s\"; check the name, or pass -n NAMESPACE",
        workload.kind, workload.name, name_space));
  }
  RETURN_IF_ERROR(object.status());
  for (const Json& condition : At(*object, "status", "conditions")) {
    if (TextAt(condition, "type") == "ReplicaFailure" && TextAt(condition, "status") == "True")
      workload.failures.push_back(TextAt(condition, "message"));
  }
  ASSIGN_OR_RETURN(const std::string selector,
                   SelectorOfPods(client, scope, workload.kind, *object));
  if (selector.empty()) return workload;

  const auto sort_key = [](const Json& pod) {
    return Json::array({IsReadyPod(pod), TextAt(pod, "metadata", "name")});
  };
  ASSIGN_OR_RETURN(
      std::vector<Json> pods,
      Within("cannot list pods",
             ListTrimmed(client, "/api/v1" + scope + "pods?labelSelector=" + api::Escape(selector),
                         sort_key)));
  std::sort(pods.begin(), pods.end());
  for (const Json& pod : pods) workload.pods.push_back(TextAt(pod.back()));
  return workload;
}

}  // namespace dra_cpu::cluster
