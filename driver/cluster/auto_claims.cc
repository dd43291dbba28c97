#include "driver/cluster/auto_claims.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "driver/api/pod_reader.h"
#include "driver/model/automatic.h"

namespace dra_cpu::cluster {
namespace {

bool LooksPinnable(const model::Pod& pod) {
  return pod.guaranteed || !pod.exclusive.empty() ||
         std::ranges::any_of(pod.containers, [](const auto& one) {
           const model::PodContainer& container = one.second;
           return model::WholeCpus(container.request_millis) > 0 &&
                  container.limit_millis == container.request_millis;
         });
}

}  // namespace

// A copy of a pod has the annotation too, but not the condition.
Json AutoClaimData(const Json& pod) {
  const model::Pod read = api::ReadPod(pod);
  if (!read.shown_pinned || read.finished) return nullptr;
  return ParseJson(read.shown_status).value_or(Json());
}

std::vector<Obstacle> ObstaclesToAutoClaims(const Json& object) {
  const model::Pod pod = api::ReadPod(object);
  if (pod.finished || !LooksPinnable(pod)) return {};
  if (const std::optional<model::Finding> why = model::WhyNotAutomatic(pod)) {
    return {{why->cause, why->fix}};
  }
  std::vector<Obstacle> obstacles;
  bool runs_unpinned = false;
  for (const auto& [name, container] : pod.containers) {
    if (container.runs_first) continue;
    if (model::WholeCpus(container.request_millis) > 0) {
      runs_unpinned |= container.running_since && AutoClaimData(object).is_null();
      continue;
    }
    obstacles.push_back(
        {absl::StrFormat("container %s requests %dm of CPU, so it gets no automatic claim", name,
                         container.request_millis),
         "to pin it, request a whole number of CPUs"});
  }
  if (runs_unpinned) {
    obstacles.push_back(
        {absl::StrFormat("its node makes no automatic claims for namespace %s", pod.ref.name_space),
         "set autoClaims.enabled for that node, and list the namespace in autoClaims.namespaces or "
         "label it dra.cpu/auto=true; `dra-cpu doctor` there says if the static policy is still "
         "on"});
  }
  return obstacles;
}

}  // namespace dra_cpu::cluster
