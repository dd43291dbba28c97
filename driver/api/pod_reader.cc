#include "driver/api/pod_reader.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/time/time.h"
#include "driver/base/quantity.h"
#include "driver/model/automatic.h"

namespace dra_cpu::api {
namespace {

// `kind` is "requests" or "limits".
int64_t CpuOf(const Json& owner, const char* kind) {
  constexpr int64_t kMostBelieved = int64_t{1} << 40;  // Keeps sums from overflowing.
  return std::min(MilliOf(At(owner, "resources", kind, "cpu")).value_or(0), kMostBelieved);
}

bool IsSidecar(const Json& init_container) {
  return TextAt(init_container, "restartPolicy") == "Always";
}

// The most that its containers have at one time, unless the pod has an amount of its own.
int64_t PodCpuOf(const Json& spec, const char* kind) {
  if (const int64_t own = CpuOf(spec, kind); own > 0) return own;
  int64_t running = 0;
  int64_t peak = 0;
  for (const Json& container : At(spec, "initContainers")) {
    peak = std::max(peak, running + CpuOf(container, kind));
    if (IsSidecar(container)) running += CpuOf(container, kind);
  }
  for (const Json& container : At(spec, "containers")) running += CpuOf(container, kind);
  return std::max(peak, running);
}

// The names of a pod's ResourceClaims, by what its containers call them.
std::map<std::string, std::string> ClaimNamesOf(const Json& pod) {
  std::map<std::string, std::string> names;
  for (const Json* list :
       {&At(pod, "spec", "resourceClaims"), &At(pod, "status", "resourceClaimStatuses")}) {
    for (const Json& entry : *list)
      names[TextAt(entry, "name")] = TextAt(entry, "resourceClaimName");
  }
  return names;
}

std::vector<model::Volume> VolumesOf(const Json& container, const Json& pod) {
  std::set<std::string> always_read_only;
  for (const Json& volume : At(pod, "spec", "volumes")) {
    for (const auto& source : volume.items()) {
      const std::string& kind = source.key();
      if (kind == "configMap" || kind == "secret" || kind == "downwardAPI" || kind == "projected" ||
          kind == "image" || IsTrueAt(source.value(), "readOnly")) {
        always_read_only.insert(TextAt(volume, "name"));
      }
    }
  }
  std::vector<model::Volume> volumes;
  for (const Json& mount : At(container, "volumeMounts")) {
    volumes.push_back(
        {TextAt(mount, "mountPath"),
         IsTrueAt(mount, "readOnly") || always_read_only.contains(TextAt(mount, "name"))});
  }
  return volumes;
}

std::map<int64_t, int64_t> HugePagesOf(const Json& container) {
  constexpr std::string_view kPrefix = "hugepages-";
  std::map<int64_t, int64_t> pages;
  for (const auto& limit : At(container, "resources", "limits").items()) {
    if (!limit.key().starts_with(kPrefix)) continue;
    const int64_t size = ParseMilli(limit.key().substr(kPrefix.size())).value_or(0);
    const int64_t amount = MilliOf(limit.value()).value_or(0);
    if (size > 0 && amount > 0) pages[size / 1000] = amount / size;
  }
  return pages;
}

// A static pod has another UID on its node, and does not stop when its copy is deleted.
void ReadMirror(const Json& metadata, model::Pod& pod) {
  const std::string own_uid = TextAt(metadata, "annotations", "kubernetes.io/config.mirror");
  if (own_uid.empty()) return;
  pod.mirror_uid = std::exchange(pod.ref.uid, own_uid);
  pod.grace_ends.reset();
}

std::chrono::seconds SecondsAt(const Json& object, const char* key) {
  return std::chrono::seconds(
      std::clamp<int64_t>(IntegerAt(object, key).value_or(0), 0, INT32_MAX));
}

std::chrono::seconds LongestGraceOf(const Json& spec) {
  constexpr char kKey[] = "terminationGracePeriodSeconds";
  std::chrono::seconds longest = SecondsAt(spec, kKey);
  for (const char* list : {"initContainers", "containers"}) {
    for (const Json& container : At(spec, list)) {
      longest = std::max({longest, SecondsAt(At(container, "livenessProbe"), kKey),
                          SecondsAt(At(container, "startupProbe"), kKey)});
    }
  }
  return longest;
}

// Whether a container has ended and will not be started again.
bool HasEndedForGood(const Json& pod, const Json& spec, const char* statuses) {
  std::string policy = TextAt(spec, "restartPolicy");
  if (policy.empty()) policy = TextAt(pod, "spec", "restartPolicy");
  return std::ranges::any_of(At(pod, "status", statuses), [&](const Json& status) {
    const std::optional<int64_t> code = IntegerAt(status, "state", "terminated", "exitCode");
    return TextAt(status, "name") == TextAt(spec, "name") && code &&
           (policy == "Never" || (policy == "OnFailure" && code == 0));
  });
}

// The kubelet stops the sidecars once the others are done, or an init container has failed the pod.
bool HasOnlySidecarsLeft(const Json& pod) {
  const Json& apps = At(pod, "spec", "containers");
  const Json& inits = At(pod, "spec", "initContainers");
  if (std::ranges::none_of(inits, IsSidecar)) return false;
  const auto is_done = [&](const Json& app) {
    return HasEndedForGood(pod, app, "containerStatuses");
  };
  const auto has_failed = [&](const Json& status) {
    const bool failed = IntegerAt(status, "state", "terminated", "exitCode").value_or(0) != 0;
    return failed && std::ranges::any_of(inits, [&](const Json& init) {
             return TextAt(init, "name") == TextAt(status, "name") &&
                    HasEndedForGood(pod, init, "initContainerStatuses");
           });
  };
  return std::ranges::all_of(apps, is_done) ||
         std::ranges::any_of(At(pod, "status", "initContainerStatuses"), has_failed);
}

}  // namespace

std::optional<model::WallTime> TimeAt(const Json& object, const char* key) {
  absl::Time time;
  if (!absl::ParseTime(absl::RFC3339_sec, TextAt(object, key), &time, nullptr)) return std::nullopt;
  return absl::ToChronoTime(time);
}

model::Pod ReadPod(const Json& object) {
  const Json& metadata = At(object, "metadata");
  const std::string phase = TextAt(object, "status", "phase");
  model::Pod pod{
      .ref = {TextAt(metadata, "namespace"), TextAt(metadata, "name"), TextAt(metadata, "uid")},
      .request_millis = CpuOf(At(object, "spec"), "requests"),
      .pending = phase == "Pending",
      .finished = phase == "Succeeded" || phase == "Failed",
      .grace_ends = TimeAt(metadata, "deletionTimestamp"),
      .scheduled_millis = PodCpuOf(At(object, "spec"), "requests"),
      .grace = SecondsAt(metadata, "deletionGracePeriodSeconds"),
      .longest_grace = LongestGraceOf(At(object, "spec")),
      .only_sidecars_left = HasOnlySidecarsLeft(object),
      .exclusive = absl::AsciiStrToLower(TextAt(metadata, "annotations", "dra.cpu/exclusive")),
      .guaranteed = TextAt(object, "status", "qosClass") == "Guaranteed",
      .has_own_resources = !At(object, "spec", "resources").empty(),
      .shown_status = TextAt(metadata, "annotations", model::kStatusAnnotation)};
  ReadMirror(metadata, pod);
  for (const Json& condition : At(object, "status", "conditions")) {
    if (TextAt(condition, "type") != model::kPinnedCondition) continue;
    pod.shown_pinned = TextAt(condition, "status") == "True";
  }
  std::map<std::string, std::string> claim_names = ClaimNamesOf(object);
  for (const auto& [alias, name] : claim_names) {
    if (!name.empty()) pod.claim_names.insert(name);
  }
  const int64_t pod_level_limit = CpuOf(At(object, "spec"), "limits");
  bool all_limited = true;
  for (const std::string_view list : {"initContainers", "containers"}) {
    for (const Json& spec : At(object, "spec", list)) {
      model::PodContainer& container = pod.containers[TextAt(spec, "name")];
      container.request_millis = CpuOf(spec, "requests");
      container.limit_millis = CpuOf(spec, "limits");
      if (container.limit_millis == 0) container.limit_millis = pod_level_limit;
      all_limited &= container.limit_millis > 0;
      container.runs_first = list == "initContainers" && !IsSidecar(spec);
      container.order = static_cast<int>(pod.containers.size());
      container.volumes = VolumesOf(spec, object);
      container.huge_pages = HugePagesOf(spec);
      for (const Json& use : At(spec, "resources", "claims")) {
        container.claims.push_back({claim_names[TextAt(use, "name")], TextAt(use, "request")});
      }
    }
  }
  if (all_limited) {
    pod.limit_millis = PodCpuOf(At(object, "spec"), "limits") +
                       MilliOf(At(object, "spec", "overhead", "cpu")).value_or(0);
  }
  for (const char* list : {"initContainerStatuses", "containerStatuses"}) {
    for (const Json& status : At(object, "status", list)) {
      const auto container = pod.containers.find(TextAt(status, "name"));
      if (container == pod.containers.end()) continue;
      container->second.applied_millis = CpuOf(status, "requests");
      container->second.running_since = TimeAt(At(status, "state", "running"), "startedAt");
    }
  }
  // A scheduler may have made a claim for the containers' extended resources.
  const Json& extended = At(object, "status", "extendedResourceClaimStatus");
  for (const Json& mapping : At(extended, "requestMappings")) {
    pod.containers[TextAt(mapping, "containerName")].claims.push_back(
        {TextAt(extended, "resourceClaimName"), TextAt(mapping, "requestName")});
  }
  return pod;
}

}  // namespace dra_cpu::api
