#include "driver/pinning/graceful_stops.h"

#include "absl/strings/str_format.h"
#include "driver/base/clock.h"

namespace dra_cpu::pinning {

absl::Status CheckNoLongStop(const state::Pods& pods, state::WallTime now,
                             const std::function<bool(const state::Pod&)>& is_running) {
  constexpr std::chrono::seconds kHarmlessWait(3);
  for (const auto& [uid, pod] : pods) {
    if (!pod->grace_ends || pod->grace <= kHarmlessWait) continue;
    // After a restart of itself or the runtime, the kubelet gives the whole period again.
    const state::WallTime latest = *pod->grace_ends + pod->grace;
    if (latest <= now + kHarmlessWait || !is_running(*pod)) continue;
    return absl::UnavailableError(absl::StrFormat(
        "the driver waits for pod %s to stop, by %s at the latest, since registering with NRI now "
        "would stall every container on the node",
        pod->ref.ToString(), Timestamp(latest)));
  }
  return absl::OkStatus();
}

}  // namespace dra_cpu::pinning
