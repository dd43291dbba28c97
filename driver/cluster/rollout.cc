#include "driver/cluster/rollout.h"

#include <algorithm>
#include <optional>

#include "absl/strings/numbers.h"
#include "driver/api/pod_reader.h"
#include "driver/cluster/driver_presence.h"
#include "driver/cluster/listing.h"

namespace dra_cpu::cluster {
namespace {

constexpr char kRolloutCheck[] = "rollout";
constexpr char kGenerationLabel[] = "pod-template-generation";
constexpr std::chrono::minutes kLongestStart(5);

// A rollout that is stuck has few new pods, and one that has many is not stuck at its start. So a
// sample will do, and a thousand nodes need not each list a thousand pods.
constexpr int kSuccessorSample = 20;

int64_t GenerationOf(const Json& pod) {
  int64_t generation = 0;
  return absl::SimpleAtoi(TextAt(pod, "metadata", "labels", kGenerationLabel), &generation)
             ? generation
             : 0;
}

Json OwnerOf(const Json& pod) {
  for (const Json& owner : At(pod, "metadata", "ownerReferences")) {
    if (TextAt(owner, "kind") == "DaemonSet") return owner;
  }
  return nullptr;
}

// Names the newest of `pods` that has failed, or during an update has been starting for too long.
std::optional<Check> StuckRollout(std::vector<const Json*> pods, bool updating,
                                  model::WallTime now) {
  std::ranges::stable_sort(pods, std::greater(),
                           [](const Json* pod) { return GenerationOf(*pod); });
  for (const Json* pod : pods) {
    const Json& metadata = At(*pod, "metadata");
    if (IsReadyPod(*pod) || metadata.contains("deletionTimestamp")) continue;
    std::string why = FailureOfDaemon(*pod);
    if (why.empty() && updating &&
        api::TimeAt(metadata, "creationTimestamp").value_or(now) + kLongestStart < now) {
      why = absl::StrFormat("it is over %d minutes old", kLongestStart.count());
    }
    if (why.empty()) continue;
    return Check{
        kRolloutCheck, Check::Result::kFailed,
        absl::StrFormat("the rollout of DaemonSet %s/%s is stuck: pod %s on node %s is not ready: "
                        "%s; if an upgrade caused that, correct it or roll back",
                        TextAt(metadata, "namespace"), TextAt(OwnerOf(*pod), "name"),
                        TextAt(metadata, "name"), TextAt(*pod, "spec", "nodeName"), why)};
  }
  return std::nullopt;
}

std::optional<Check> UnfinishedRollout(const Json& daemon_set, const std::vector<Json>& all_pods,
                                       model::WallTime now) {
  const Json& metadata = At(daemon_set, "metadata");
  std::vector<const Json*> pods;
  for (const Json& pod : all_pods) {
    if (At(OwnerOf(pod), "uid") == At(metadata, "uid")) pods.push_back(&pod);
  }
  const auto count = [&](const char* key) {
    return IntegerAt(daemon_set, "status", key).value_or(0);
  };
  const int64_t desired = count("desiredNumberScheduled");
  const bool updating = count("updatedNumberScheduled") < desired ||
                        count("observedGeneration") < IntegerAt(metadata, "generation").value_or(0);
  if (std::optional<Check> stuck = StuckRollout(pods, updating, now)) return stuck;
  if (!updating && count("numberReady") >= desired) return std::nullopt;

  const std::string name_space = TextAt(metadata, "namespace");
  const std::string name = TextAt(metadata, "name");
  return Check{
      kRolloutCheck,
      count("currentNumberScheduled") == 0 && desired > 0 ? Check::Result::kFailed
                                                          : Check::Result::kWarning,
      absl::StrFormat("of the %d pods of DaemonSet %s/%s, %d exist, %d are up to date and %d are "
                      "ready; if this lasts, see kubectl -n %s describe daemonset %s",
                      desired, name_space, name, count("currentNumberScheduled"),
                      count("updatedNumberScheduled"), count("numberReady"), name_space, name)};
}

// Picks the pods of the same DaemonSet that come from a later template.
std::string SelectorOfSuccessors(const Json& pod) {
  std::string selector =
      absl::StrFormat("%s,%s>%d", kDaemonLabel, kGenerationLabel, GenerationOf(pod));
  for (const char* key : {"app.kubernetes.io/instance", "dra.cpu/pool"}) {
    const std::string value = TextAt(pod, "metadata", "labels", key);
    selector +=
        value.empty() ? absl::StrFormat(",!%s", key) : absl::StrFormat(",%s=%s", key, value);
  }
  return selector;
}

}  // namespace

absl::StatusOr<std::vector<Json>> ListDaemonSets(api::Reader& client) {
  return Within("cannot list DaemonSets",
                ListTrimmed(client, "/apis/apps/v1/daemonsets", [](const Json& object) {
                  return DaemonContainer(At(object, "spec", "template")).is_null() ? Json()
                                                                                   : object;
                }));
}

std::vector<Check> JudgeRollouts(const std::vector<Json>& daemon_sets,
                                 const std::vector<Json>& pods, model::WallTime now) {
  using enum Check::Result;
  if (daemon_sets.empty())
    return {{kRolloutCheck, kFailed, "no DaemonSet runs the driver; install the Helm chart"}};
  std::vector<Check> checks;
  int64_t desired = 0;
  for (const Json& daemon_set : daemon_sets) {
    desired += IntegerAt(daemon_set, "status", "desiredNumberScheduled").value_or(0);
    if (auto check = UnfinishedRollout(daemon_set, pods, now)) checks.push_back(*std::move(check));
  }
  if (!checks.empty()) return checks;
  if (desired == 0) {
    return {
        {kRolloutCheck, kFailed,
         "the driver runs on no node; check the chart's nodeSelector, affinity and tolerations"}};
  }
  return {{kRolloutCheck, kOk, absl::StrFormat("every pod is up to date and ready (%d)", desired)}};
}

Check CheckSuccessors(api::Reader& client, const std::string& node, const std::string& pod_uid) {
  using enum Check::Result;
  const absl::StatusOr<std::vector<Json>> pods = ListDaemonPods(client, node);
  if (!pods.ok()) return Check::Unread(kRolloutCheck, pods.status());
  const auto found = std::ranges::find(
      *pods, pod_uid, [](const Json& pod) { return TextAt(pod, "metadata", "uid"); });
  if (found == pods->end() || OwnerOf(*found).is_null())
    return {kRolloutCheck, kSkipped, "this pod is of no DaemonSet of the chart's"};
  const Json& own = *found;

  const absl::StatusOr<Json> sample =
      client.Get(absl::StrFormat("/api/v1/namespaces/%s/pods?limit=%d&labelSelector=%s",
                                 api::Escape(TextAt(own, "metadata", "namespace")),
                                 kSuccessorSample, api::Escape(SelectorOfSuccessors(own))));
  if (!sample.ok())
    return Check::Unread(kRolloutCheck, Within("cannot list pods", sample.status()));
  std::vector<const Json*> successors;
  const auto add_if_newer = [&](const Json& pod) {
    if (At(OwnerOf(pod), "uid") == At(OwnerOf(own), "uid") && GenerationOf(pod) > GenerationOf(own))
      successors.push_back(&pod);
  };
  std::ranges::for_each(*pods, add_if_newer);
  std::ranges::for_each(At(*sample, "items"), add_if_newer);
  return StuckRollout(successors, true, std::chrono::system_clock::now())
      .value_or(Check{kRolloutCheck, kOk, "no newer pod of the DaemonSet is stuck"});
}

}  // namespace dra_cpu::cluster
