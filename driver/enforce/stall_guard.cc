#include "driver/enforce/stall_guard.h"

#include <utility>

namespace dra_cpu::enforce {

absl::Status StallGuard::Check(cri::Client& runtime, const std::stop_token& stop) {
  constexpr std::chrono::seconds kEventsPatience(10);  // A large cluster has many to go through.
  pods_.Await(stop);
  const bool server_answers = pods_.status().ok();
  state::Kills kills = kills_.Kills(server_answers ? kEventsPatience : Duration(), stop);
  // The pods are read last, so that a container which the runtime has just made finds its own.
  absl::StatusOr<std::vector<pinning::Container>> listed = runtime.List(stop);
  const std::shared_ptr<const state::Pods> pods = pods_.known();
  return stops_.Check({listed.ok() ? *std::move(listed) : pinning::ContainersInStatuses(*pods),
                       *pods, server_answers, std::move(kills)},
                      clock_.WallTime());
}

absl::Status StallGuard::status() const {
  absl::Status status = pods_.status();
  status.Update(kills_.status());
  return status;
}

}  // namespace dra_cpu::enforce
