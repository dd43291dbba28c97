#include "driver/daemon/release.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "driver/api/collection.h"
#include "driver/api/connect.h"
#include "driver/api/pod_reader.h"
#include "driver/api/pod_watch.h"
#include "driver/base/status.h"
#include "driver/runtime/cpu_manager.h"

namespace dra_cpu::daemon {
namespace {

// None outside a pod, where the cluster may be gone.
absl::StatusOr<model::Pods> ListPods(const std::string& node_name) {
  model::Pods pods;
  const auto client = api::ConnectFromPod({});
  if (absl::IsFailedPrecondition(client.status()) || node_name.empty()) return pods;
  RETURN_IF_ERROR(client.status());
  ASSIGN_OR_RETURN(const api::Listing listing, api::List(**client, api::PodsOfNodePath(node_name)));
  for (const Json& object : listing.items) {
    const auto pod = std::make_shared<const model::Pod>(api::ReadPod(object));
    pods[pod->ref.uid] = pod;
  }
  return pods;
}

}  // namespace

absl::StatusOr<enforce::Release> ReleaseEverything(const Settings& settings) {
  ASSIGN_OR_RETURN(const Machine machine, ReadMachine(settings.paths.host_root));
  Disk disk;
  const absl::Status untuned = host::UndoTuning({disk, settings.paths}, machine);
  if (settings.config.pinning == Pinning::kOff ||
      absl::IsFailedPrecondition(runtime::CheckCpuManagerPolicy(settings.paths))) {
    return enforce::Release{.error = untuned};  // The containers' cpusets are not ours.
  }

  const absl::StatusOr<model::Pods> pods = ListPods(settings.node_name);
  ASSIGN_OR_RETURN(enforce::Release release,
                   enforce::ReleaseNode(settings.paths, machine, pods.value_or(model::Pods()),
                                        settings.pod_uid));
  release.error.Update(untuned);
  release.error.Update(
      Within("cannot list the node's pods, so CPU limits may be missing", pods.status()));

  using enforce::ReleasedContainer;
  const auto failed = std::ranges::count(release.containers, ReleasedContainer::Outcome::kFailed,
                                         &ReleasedContainer::outcome);
  if (failed == 0) return release;
  release.error = absl::InternalError(
      absl::StrFormat("%d of %d containers did not get CPUs %s for good%s; see the runtime's log, "
                      "or restart their pods",
                      failed, release.containers.size(), release.cpus.ToString(),
                      release.error.ok() ? "" : " (" + Message(release.error) + ")"));
  return release;
}

}  // namespace dra_cpu::daemon
