#include "driver/enforce/pod_quotas.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_format.h"
#include "driver/base/names.h"
#include "driver/base/status.h"

namespace dra_cpu::enforce {
namespace {

// The pod's other containers draw on the same quota.
bool CanThrottle(const pinning::PodPlan& pod, int64_t limit_millis) {
  return pinning::CanThrottle(limit_millis, pod.exclusive) ||
         (limit_millis > 0 &&
          limit_millis - pod.shared_limit_millis < pinning::MillisOf(pod.exclusive));
}

pinning::PodWarning ThrottleWarning(const pinning::ContainerPlan& plan, int64_t limit_millis) {
  return {
      kCpuLimitThrottles,
      absl::StrFormat("the CPU limit of container %s is lifted, but its pod's limit of %dm is not, "
                      "and can throttle its %d exclusive CPUs; remove the container's CPU limit",
                      plan.container.name, limit_millis, plan.wanted.split.exclusive.size())};
}

}  // namespace

Outcome PodQuotas::Reconcile(const std::shared_ptr<const pinning::NodePlan>& /*plan*/,
                             Trigger trigger) {
  const std::shared_ptr<const pinning::Observation> seen = hooks_.observation();
  const std::map<std::string, Applied> before = std::exchange(applied_, {});
  const std::set<std::string> warned_before = std::exchange(warned_, {});
  Outcome outcome;
  for (const pinning::PodPlan& pod : seen->plan->pods) {
    const pinning::Container& any = seen->plan->containers[pod.containers.front()].container;
    const auto has_fault = [&](size_t i) { return !seen->readings[i].fault.empty(); };
    const Limit limit = std::ranges::any_of(pod.containers, has_fault) ? Limit::kKept : pod.limit;
    const auto last = before.find(any.pod.uid);
    const bool is_same = last != before.end() && last->second.limit == limit;
    const absl::StatusOr<int64_t> quota = is_same && trigger == Trigger::kChange
                                              ? last->second.quota_micros
                                              : Apply(any, limit, pod.quota_micros);
    if (!quota.ok()) {
      if (!absl::IsNotFound(quota.status())) outcome.warnings.push_back(Message(quota.status()));
      continue;
    }
    applied_[any.pod.uid] = {limit, *quota};

    // A pod is often unknown for its first moments, and then its limit is lifted after all.
    const bool is_settled = limit != Limit::kUnknown || (is_same && trigger == Trigger::kTimer);
    const int64_t limit_millis = pinning::MillisOfQuota(*quota, any.quota_period_micros);
    if (!CanThrottle(pod, limit_millis)) continue;
    for (const size_t i : pod.containers) {
      const pinning::ContainerPlan& one = seen->plan->containers[i];
      const bool was_warned = warned_before.contains(one.container.id);
      if (!one.wanted.resources.unlimited || !(is_settled || was_warned)) continue;
      warned_.insert(one.container.id);
      if (!was_warned) hooks_.warn_pod(any.pod, ThrottleWarning(one, limit_millis));
    }
  }
  return outcome;
}

absl::Status PodQuotas::Undo(const pinning::NodePlan& idle) {
  absl::Status status;
  for (const pinning::PodPlan& pod : idle.pods) {
    const absl::Status applied =
        Apply(idle.containers[pod.containers.front()].container, pod.limit, pod.quota_micros)
            .status();
    if (!absl::IsNotFound(applied)) status.Update(applied);
  }
  return status;
}

// Returns the quota that the pod has afterwards. One that is there is the kubelet's, and is
// current.
absl::StatusOr<int64_t> PodQuotas::Apply(const pinning::Container& any, Limit limit,
                                         int64_t quota) const {
  ASSIGN_OR_RETURN(const int64_t current, cgroups_.ReadPodQuota(any.cgroups_path));
  const int64_t wanted = limit == Limit::kLifted                 ? 0
                         : limit == Limit::kKept && current == 0 ? quota
                                                                 : current;
  const absl::Status written =
      wanted == current ? absl::OkStatus() : cgroups_.WritePodQuota(any.cgroups_path, wanted);
  if (written.ok()) return wanted;
  const char* effect =
      wanted == 0 ? "can throttle its exclusive CPUs" : "is not back on its shared CPUs";
  const char* fix = wanted == 0 ? "remove its containers' CPU limits" : "recreate the pod";
  return absl::Status(written.code(),
                      absl::StrFormat("the CPU limit of pod %s %s: %s; %s", any.pod.ToString(),
                                      effect, written.message(), fix));
}

}  // namespace dra_cpu::enforce
