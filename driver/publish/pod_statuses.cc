#include "driver/publish/pod_statuses.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_format.h"
#include "driver/ledger/automatic.h"
#include "driver/publish/observed.h"
#include "topology/numa.h"

namespace dra_cpu::publish {
namespace {

constexpr std::chrono::seconds kRepeatInterval(30);

// Null for a pod with no automatic claim and no problem with one.
Json DataOf(const ledger::Snapshot& snapshot, const model::Pod& pod, Json observed) {
  const Machine& machine = snapshot.layout->machine;
  CpuSet cpus;
  CpuSet idle;
  for (const auto& [name, claim] : ledger::AutoClaimsOf(snapshot.ledger, pod.ref)) {
    cpus |= claim->cpus();
    idle |= IdleSiblings(machine, claim->grants.front());
  }
  if (cpus.empty()) return observed.contains("problems") ? observed : Json();
  observed["cpus"] = cpus.ToString();
  observed["mask"] = cpus.ToMask(machine.mask_width);
  observed["numaNodes"] = NodesOf(machine, cpus).ToString();
  if (!idle.empty()) observed["idleSiblings"] = idle.ToString();
  return observed;
}

// The first problem that puts the pod's pinning in doubt, or null. A readiness gate goes by this.
Json ObstacleOf(const Json& data) {
  for (const Json& problem : At(data, "problems")) {
    const std::string reason = TextAt(problem, "reason");
    if (std::ranges::count(model::kReasonsOfOwnLoad, reason, model::NameOf) == 0) return problem;
  }
  return nullptr;
}

bool IsPinned(const Json& data) { return data.contains("cpus") && ObstacleOf(data).is_null(); }

std::string AnnotationOf(const Json& data) { return data.is_null() ? "" : Dump(data); }

Json ConditionOf(const Json& data) {
  if (IsPinned(data)) {
    return {{"status", "True"},
            {"reason", "Pinned"},
            {"message", "the pod has CPUs " + TextAt(data, "cpus")}};
  }
  const Json problem = ObstacleOf(data);
  if (problem.is_null()) {
    return {{"status", "False"},
            {"reason", "NoAutomaticClaim"},
            {"message", "no container of the pod has an automatic claim any more"}};
  }
  return {{"status", "False"},
          {"reason", TextAt(problem, "reason")},
          {"message", TextAt(problem, "message")}};
}

}  // namespace

void PodStatuses::Show(const std::shared_ptr<const status::NodeStatus>& status) {
  outbox_.Post("the pods' statuses", {}, [this, status] {
    QueueWrites(*status);
    return kNever;
  });
}

void PodStatuses::QueueWrites(const status::NodeStatus& status) {
  if (!status.containers_unknown.empty()) return;
  std::map<std::string, Json> observed = ObservedOfClaims(status);
  const std::map<std::string, Pending> before = std::exchange(by_pod_uid_, {});
  const Time now = clock_.Now();
  for (const auto& [uid, pod] : *status.pods) {
    // A pod is first written to once something in it runs, so that its start costs one write.
    if (pod->ending() || (!observed.contains(uid) && !pod->shown_pinned)) continue;
    const Json data = DataOf(*status.snapshot, *pod, observed[uid]);
    if (pod->shown_status == AnnotationOf(data) && pod->shown_pinned == IsPinned(data)) continue;
    const auto pending = before.find(uid);
    if (pending != before.end() && pending->second.data == data &&
        now < pending->second.repeat_at) {
      by_pod_uid_.insert(*pending);
      continue;
    }
    by_pod_uid_[uid] = {data, now + kRepeatInterval};
    outbox_.Write(absl::StrFormat("the status of pod %s (%s)", pod->ref.ToString(), uid),
                  [this, target = pod] { return Write(*target); });
  }
}

absl::Status PodStatuses::Write(const model::Pod& pod) {
  const auto pending = by_pod_uid_.find(pod.ref.uid);
  if (pending == by_pod_uid_.end()) return absl::OkStatus();
  const Json& data = pending->second.data;
  Json condition = ConditionOf(data);
  condition["type"] = model::kPinnedCondition;
  if (pod.shown_pinned != IsPinned(data)) {
    condition["lastTransitionTime"] = Timestamp(clock_.WallTime());
  }
  Json patch = {{"status", {{"conditions", Json::array({condition})}}}};
  patch["metadata"]["annotations"][model::kStatusAnnotation] =
      data.is_null() ? Json() : Json(AnnotationOf(data));
  patch["metadata"]["uid"] = pod.mirror_uid.empty() ? pod.ref.uid : pod.mirror_uid;
  const std::string path =
      absl::StrFormat("/api/v1/namespaces/%s/pods/%s/status", api::Escape(pod.ref.name_space),
                      api::Escape(pod.ref.name));
  const absl::Status status = client_.Send({api::Method::kPatch, path, patch}).status();
  return absl::IsNotFound(status) ? absl::OkStatus() : status;
}

}  // namespace dra_cpu::publish
