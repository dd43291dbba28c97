#include "driver/claims/pod_watch.h"

#include <spdlog/spdlog.h>

#include <set>
#include <utility>

#include "absl/time/time.h"
#include "driver/api/collection.h"
#include "driver/base/quantity.h"
#include "driver/base/status.h"

namespace dra_cpu::claims {
namespace {

constexpr std::chrono::seconds kFirstAnswerWait(3);

std::optional<state::WallTime> TimeAt(const Json& object, const char* key) {
  absl::Time time;
  if (!absl::ParseTime(absl::RFC3339_sec, TextAt(object, key), &time, nullptr)) return std::nullopt;
  return absl::ToChronoTime(time);
}

int64_t CpuRequestOf(const Json& owner) {
  constexpr int64_t kMostBelieved = int64_t{1} << 40;  // Keeps sums from overflowing.
  return std::min(MilliOf(At(owner, "resources", "requests", "cpu")).value_or(0), kMostBelieved);
}

bool IsSidecar(const Json& init_container) {
  return TextAt(init_container, "restartPolicy") == "Always";
}

// The most that its containers request at one time, unless the pod has a request of its own.
int64_t ScheduledMillisOf(const Json& spec) {
  if (const int64_t own = CpuRequestOf(spec); own > 0) return own;
  int64_t running = 0;
  int64_t peak = 0;
  for (const Json& container : At(spec, "initContainers")) {
    peak = std::max(peak, running + CpuRequestOf(container));
    if (IsSidecar(container)) running += CpuRequestOf(container);
  }
  for (const Json& container : At(spec, "containers")) running += CpuRequestOf(container);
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

std::vector<state::Volume> VolumesOf(const Json& container, const Json& pod) {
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
  std::vector<state::Volume> volumes;
  for (const Json& mount : At(container, "volumeMounts")) {
    volumes.push_back(
        {TextAt(mount, "mountPath"),
         IsTrueAt(mount, "readOnly") || always_read_only.contains(TextAt(mount, "name"))});
  }
  return volumes;
}

absl::Status ExplainPodsError(const absl::Status& error) {
  return {
      error.code(),
      absl::StrFormat(
          "cannot follow this node's pods, so CPU requests are guessed from CPU shares, and a "
          "daemon that starts during a graceful stop stalls the node: %s%s",
          error.message(),
          absl::IsPermissionDenied(error) ? "; give its ClusterRole list and watch on pods" : "")};
}

}  // namespace

state::Pod ReadPod(const Json& object) {
  const Json& metadata = At(object, "metadata");
  const std::string phase = TextAt(object, "status", "phase");
  state::Pod pod{
      .ref = {TextAt(metadata, "namespace"), TextAt(metadata, "name"), TextAt(metadata, "uid")},
      .request_millis = CpuRequestOf(At(object, "spec")),
      .created = TimeAt(metadata, "creationTimestamp").value_or(state::WallTime()),
      .pending = phase == "Pending",
      .finished = phase == "Succeeded" || phase == "Failed",
      .grace_ends = TimeAt(metadata, "deletionTimestamp"),
      .scheduled_millis = ScheduledMillisOf(At(object, "spec")),
      .grace = std::chrono::seconds(std::clamp<int64_t>(
          IntegerAt(metadata, "deletionGracePeriodSeconds").value_or(0), 0, INT32_MAX))};
  for (const Json& owner : At(metadata, "ownerReferences")) {
    if (IsTrueAt(owner, "controller")) pod.controller_uid = TextAt(owner, "uid");
  }
  std::map<std::string, std::string> claim_names = ClaimNamesOf(object);
  for (const std::string_view list : {"initContainers", "containers"}) {
    for (const Json& spec : At(object, "spec", list)) {
      state::PodContainer& container = pod.containers[TextAt(spec, "name")];
      container.request_millis = CpuRequestOf(spec);
      container.runs_first = list == "initContainers" && !IsSidecar(spec);
      container.volumes = VolumesOf(spec, object);
      for (const Json& use : At(spec, "resources", "claims")) {
        container.claims.push_back({claim_names[TextAt(use, "name")], TextAt(use, "request")});
      }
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

PodWatch::PodWatch(api::Client& client, const Clock& clock, const std::string& node_name)
    : clock_(clock),
      first_answer_due_(clock.Now() + kFirstAnswerWait),
      pods_(std::make_shared<const state::Pods>()),
      thread_(std::bind_front(
          &PodWatch::Run, this, std::ref(client),
          kPodsPath + ("?fieldSelector=" + api::Escape("spec.nodeName=" + node_name)))) {}

void PodWatch::SetListener(Listener listener) {
  const MutexLock lock(mutex_);
  listener_ = std::move(listener);
  if (listener_) listener_(pods_);
}

std::shared_ptr<const state::Pods> PodWatch::Await(const std::stop_token& stop) {
  const auto has_answered = [this] {
    const MutexLock lock(mutex_);
    return status_.has_value();
  };
  clock_.Await(answered_, has_answered, stop, first_answer_due_);
  return known();
}

std::shared_ptr<const state::Pods> PodWatch::known() const {
  const MutexLock lock(mutex_);
  return pods_;
}

absl::Status PodWatch::status() const {
  const MutexLock lock(mutex_);
  return status_.value_or(ExplainPodsError(absl::UnavailableError("there is no answer yet")));
}

void PodWatch::Run(api::Client& client, const std::string& path, const std::stop_token& stop) {
  state::Pods pods;
  // After a busy server's refusal the watch goes on with no new list.
  const auto on_progress = [this] { SetStatus(absl::OkStatus()); };
  const auto on_list = [&](const std::vector<Json>& objects) {
    pods.clear();
    for (const Json& object : objects) {
      const auto pod = std::make_shared<const state::Pod>(ReadPod(object));
      pods[pod->ref.uid] = pod;
    }
    Publish(pods);
    on_progress();
  };
  const auto on_event = [&](std::string_view type, const Json& object) {
    on_progress();
    const auto pod = std::make_shared<const state::Pod>(ReadPod(object));
    std::shared_ptr<const state::Pod>& known = pods[pod->ref.uid];
    if (type == "DELETED") {
      pods.erase(pod->ref.uid);
    } else if (known && *known == *pod) {
      return;  // Most changes are to parts that the driver does not keep.
    } else {
      known = pod;
    }
    Publish(pods);
  };
  const auto on_error = [this](const absl::Status& error) { SetStatus(ExplainPodsError(error)); };
  api::Follow(client, path, {on_list, on_event, on_error, on_progress, on_progress}, clock_, stop);
}

void PodWatch::Publish(const state::Pods& pods) {
  const MutexLock lock(mutex_);
  pods_ = std::make_shared<const state::Pods>(pods);
  if (listener_) listener_(pods_);
}

void PodWatch::SetStatus(const absl::Status& status) {
  const MutexLock lock(mutex_);
  if (std::exchange(status_, status) != status && !status.ok()) spdlog::warn("{}", Message(status));
  answered_.Notify();
}

}  // namespace dra_cpu::claims
