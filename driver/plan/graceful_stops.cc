#include "driver/plan/graceful_stops.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "driver/base/clock.h"

namespace dra_cpu::plan {
namespace {

constexpr std::chrono::seconds kHarmlessWait(3);

const model::Pod* PodOf(const Container& container, const model::Pods& pods) {
  if (const auto pod = pods.find(container.pod.uid); pod != pods.end()) return pod->second.get();
  return nullptr;
}

// A static pod need not be in the API server. The kubelet gives it a hash for a UID.
bool IsStatic(const Container& container) { return !absl::StrContains(container.pod.uid, '-'); }

// An Event has whole seconds. One from the second of a restart is about the container before.
std::optional<model::WallTime> KilledAt(const Container& container, const model::Kills& kills) {
  const auto kill = kills.find({container.pod.uid, container.name});
  if (kill == kills.end()) return std::nullopt;
  const auto created = std::chrono::floor<std::chrono::seconds>(container.listing.created);
  const bool is_its_own =
      container.listing.restarted ? kill->second > created : kill->second >= created;
  return is_its_own ? std::optional(kill->second) : std::nullopt;
}

}  // namespace

std::vector<Container> ContainersInStatuses(const model::Pods& pods) {
  std::vector<Container> containers;
  for (const auto& [uid, pod] : pods) {
    for (const auto& [name, spec] : pod->containers) {
      if (!spec.running_since) continue;
      containers.push_back({.id = absl::StrFormat("%s/%s", uid, name),
                            .name = name,
                            .pod = pod->ref,
                            .phase = Phase::kRunning,
                            .listing = {.created = *spec.running_since, .restarted = true}});
    }
  }
  return containers;
}

absl::Status GracefulStops::Check(const StopSigns& signs, model::WallTime now) {
  std::map<std::string, model::WallTime> before = std::exchange(first_seen_, {});
  absl::Status status;
  for (const Container& container : signs.containers) {
    if (container.phase != Phase::kRunning) continue;
    const model::Pod* pod = PodOf(container, signs.pods);
    std::optional<model::WallTime> began = KilledAt(container, signs.kills);
    if (pod != nullptr && pod->grace_ends) {
      began = std::max(began, std::optional(*pod->grace_ends - pod->grace));
    } else if (pod != nullptr ? pod->ending() : signs.pods_complete && !IsStatic(container)) {
      first_seen_[container.id] = before.try_emplace(container.id, now).first->second;
      began = std::max(began, std::optional(first_seen_[container.id]));
    }
    // A later deletion with a shorter period does not cut short a stop that has begun.
    const std::chrono::seconds grace =
        pod == nullptr ? container.listing.grace
                       : std::max({container.listing.grace, pod->longest_grace, pod->grace});
    if (!began || grace <= kHarmlessWait) continue;
    // After a restart of itself or the runtime, the kubelet gives the whole period again.
    const model::WallTime latest = *began + 2 * grace;
    if (latest <= now + kHarmlessWait) continue;
    status.Update(absl::UnavailableError(absl::StrFormat(
        "the driver waits for pod %s to stop its container %s, by %s at the latest, since "
        "registering with NRI now would stall every container on the node",
        container.pod.ToString(), container.name, Timestamp(latest))));
  }
  return status;
}

}  // namespace dra_cpu::plan
