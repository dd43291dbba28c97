#include "driver/enforce/pod_quotas.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_format.h"
#include "driver/base/names.h"
#include "driver/base/status.h"

namespace dra_cpu::enforce {
namespace {

// The pod's other containers draw on the same quota.
bool CanThrottle(const plan::PodPlan& pod, int64_t limit_millis) {
  return plan::CanThrottle(limit_millis, pod.exclusive) ||
         (limit_millis > 0 &&
          limit_millis - pod.shared_limit_millis < plan::MillisOf(pod.exclusive));
}

model::Finding Throttling(const plan::ContainerPlan& plan, int64_t limit_millis) {
  return {model::Reason::kLimitThrottles,
          model::Severity::kAdvice,
          plan.container.pod,
          ClaimUidsOf(plan.held),
          absl::StrFormat("the CPU limit of container %s is lifted, but its pod's limit of %dm is "
                          "not, and can throttle its %d exclusive CPUs",
                          plan.container.name, limit_millis, plan.wanted.split.exclusive.size()),
          plan.pod && plan.pod->has_own_resources ? "remove the pod's CPU limit"
                                                  : "remove the container's CPU limit"};
}

model::Finding NotSet(const model::ObjectRef& pod, bool lifting, const absl::Status& error) {
  return {.cause = absl::StrFormat(
              "the CPU limit of pod %s %s: %s", pod.ToString(),
              lifting ? "can throttle its exclusive CPUs" : "is not back on its shared CPUs",
              error.message()),
          .fix = lifting ? "remove its containers' CPU limits" : "recreate the pod"};
}

}  // namespace

model::Findings PodQuotas::Reconcile(const Observation& seen, Trigger trigger) {
  const std::map<std::string, Applied> before = std::exchange(applied_, {});
  model::Findings findings;
  for (const plan::PodPlan& pod : seen.plan->pods) {
    const plan::Container& any = seen.plan->containers[pod.containers.front()].container;
    const auto has_fault = [&](size_t i) { return !seen.readings[i].cause.empty(); };
    const Limit limit = std::ranges::any_of(pod.containers, has_fault) ? Limit::kKept : pod.limit;
    const auto last = before.find(any.pod.uid);
    const bool is_same = last != before.end() && last->second.limit == limit &&
                         last->second.raise_micros == pod.raise_micros;
    const std::shared_ptr<const model::Pod>& spec =
        seen.plan->containers[pod.containers.front()].pod;
    uint64_t revisions = 0;
    std::string mixed_container;
    for (const size_t i : pod.containers) {
      const plan::ContainerPlan& one = seen.plan->containers[i];
      revisions += one.container.revision;
      if (one.wanted.bound_millis > 0) mixed_container = one.container.cgroups_path;
    }
    const bool untouched = is_same && !last->second.drifted && last->second.pod == spec &&
                           last->second.revisions == revisions;
    const absl::StatusOr<int64_t> quota = untouched && trigger != Trigger::kTimer
                                              ? last->second.quota_micros
                                              : Apply(any, limit, pod);
    if (!quota.ok()) {
      if (!absl::IsNotFound(quota.status()))
        findings.push_back(NotSet(any.pod, limit == Limit::kLifted, quota.status()));
      continue;
    }
    const bool settled = limit != Limit::kUnknown ||
                         (is_same && (last->second.settled || trigger == Trigger::kTimer));
    applied_[any.pod.uid] = {limit, *quota,    pod.raise_micros, settled,
                             spec,  revisions, mixed_container};

    const int64_t limit_millis = plan::MillisOfQuota(*quota, any.quota_period_micros);
    if (!settled || !CanThrottle(pod, limit_millis)) continue;
    for (const size_t i : pod.containers) {
      const plan::ContainerPlan& one = seen.plan->containers[i];
      if (one.wanted.resources.unlimited) findings.push_back(Throttling(one, limit_millis));
    }
  }
  return findings;
}

bool PodQuotas::has_pods_to_watch() const {
  return std::ranges::any_of(applied_,
                             [](const auto& one) { return !one.second.mixed_container.empty(); });
}

bool PodQuotas::FindDrift() {
  bool found = false;
  for (auto& [uid, pod] : applied_) {
    if (pod.mixed_container.empty()) continue;
    const absl::StatusOr<int64_t> quota = cgroups_.ReadPodQuota(pod.mixed_container);
    pod.drifted = quota.ok() && *quota != pod.quota_micros;
    found |= pod.drifted;
  }
  return found;
}

absl::Status PodQuotas::Undo(const plan::NodePlan& idle) {
  absl::Status status;
  for (const plan::PodPlan& pod : idle.pods) {
    const plan::Container& any = idle.containers[pod.containers.front()].container;
    const absl::Status error = Apply(any, pod.limit, pod).status();
    if (error.ok() || absl::IsNotFound(error)) continue;
    status.Update({error.code(), NotSet(any.pod, false, error).Message()});
  }
  return status;
}

// Returns the quota that the pod has afterwards. One that the driver cannot have left there is the
// kubelet's, from a resize, and stays.
absl::StatusOr<int64_t> PodQuotas::Apply(const plan::Container& any, Limit limit,
                                         const plan::PodPlan& pod) const {
  ASSIGN_OR_RETURN(const int64_t current, cgroups_.ReadPodQuota(any.cgroups_path));
  const bool is_known =
      pod.quota_micros > 0 &&
      (current == 0 ? limit == Limit::kKept
                    : current >= pod.quota_micros &&
                          current <= pod.quota_micros + pod.greatest_raise_micros);
  const int64_t wanted = limit == Limit::kLifted ? 0
                         : is_known              ? pod.quota_micros + pod.raise_micros
                                                 : current;
  if (wanted != current) RETURN_IF_ERROR(cgroups_.WritePodQuota(any.cgroups_path, wanted));
  return wanted;
}

}  // namespace dra_cpu::enforce
