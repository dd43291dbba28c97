#include "driver/enforce/pod_quotas.h"

#include <algorithm>
#include <map>
#include <utility>

#include "driver/base/status.h"

namespace dra_cpu::enforce {
namespace {

// By container name. An init container that ends first does not count: it keeps its own limit.
using ExclusiveContainers = std::map<std::string, const pinning::ContainerPlan*>;

bool AreAllOf(const state::Pod& pod, const ExclusiveContainers& exclusive) {
  // An exclusive init container cannot wait for the others. One that turns out to be mixed is
  // still held to its own limit, but with resources for the whole pod it may have none.
  const bool is_initializing =
      pod.request_millis == 0 && std::ranges::any_of(pod.containers, [&](const auto& container) {
        return container.second.runs_first && exclusive.contains(container.first);
      });
  return std::ranges::all_of(pod.containers, [&](const auto& container) {
    const auto& [name, spec] = container;
    return spec.runs_first || exclusive.contains(name) || (is_initializing && !spec.claims.empty());
  });
}

}  // namespace

Outcome PodQuotas::Reconcile(const std::shared_ptr<const pinning::NodePlan>& plan,
                             Trigger trigger) {
  std::map<std::string, ExclusiveContainers> by_pod_uid;
  for (const pinning::ContainerPlan& one : plan->containers) {
    if (!one.pod || !one.wanted.resources.unlimited) continue;
    by_pod_uid[one.container.pod.uid][one.container.name] = &one;
  }
  Outcome outcome;
  const std::set<std::string> before = std::exchange(lifted_, {});
  for (const auto& [uid, exclusive] : by_pod_uid) {
    const pinning::ContainerPlan& any = *exclusive.begin()->second;
    if (!AreAllOf(*any.pod, exclusive)) continue;
    const bool trusted = trigger == Trigger::kChange && before.contains(uid);
    const absl::Status lifted =
        trusted ? absl::OkStatus() : cgroups_.LiftPodQuota(any.container.cgroups_path);
    if (lifted.ok()) {
      lifted_.insert(uid);
    } else if (!absl::IsNotFound(lifted)) {
      outcome.warnings.push_back(absl::StrFormat(
          "the CPU limit of pod %s can throttle its exclusive CPUs: %s; remove its containers' "
          "CPU limits",
          any.container.pod.ToString(), lifted.message()));
    }
  }
  return outcome;
}

}  // namespace dra_cpu::enforce
