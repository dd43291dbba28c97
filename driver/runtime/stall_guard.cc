#include "driver/runtime/stall_guard.h"

#include <utility>

namespace dra_cpu::runtime {

absl::Status StallGuard::Check(cri::Client& runtime, const std::stop_token& stop) {
  constexpr std::chrono::seconds kEventsPatience(10);  // A large cluster has many to go through.
  pods_.Await(stop);
  const bool server_answers = pods_.follows();
  model::Kills kills = kills_.Kills(server_answers ? kEventsPatience : Duration(), stop);
  // The pods are read last, so that a container which the runtime has just made finds its own.
  absl::StatusOr<std::vector<plan::Container>> listed = runtime.List(stop);
  const std::shared_ptr<const model::Pods> pods = pods_.known();
  return stops_.Check({listed.ok() ? *std::move(listed) : plan::ContainersInStatuses(*pods), *pods,
                       server_answers, std::move(kills)},
                      clock_.WallTime());
}

}  // namespace dra_cpu::runtime
