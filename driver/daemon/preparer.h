#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <string>

#include "driver/api/client.h"
#include "driver/claims/allocation.h"
#include "driver/daemon/metrics.h"
#include "driver/kubelet/handler.h"
#include "driver/state/keeper.h"

namespace dra_cpu::daemon {

// Answers the kubelet: reads the claim, and has the keeper grant or free its CPUs. Each error ends
// by saying whether waiting can help.
class Preparer : public kubelet::Handler {
 public:
  using TimePoint = std::chrono::steady_clock::time_point;

  struct Options {
    std::string node_name;
    std::filesystem::path host_root;

    // Waits until a new grant could be enforced, for a request made at the given time.
    std::function<absl::Status(TimePoint asked_at)> await_runtime;
  };

  Preparer(Options options, api::Client& client, state::Keeper& keeper, Metrics& metrics)
      : options_(std::move(options)), client_(client), keeper_(keeper), metrics_(metrics) {}

  absl::StatusOr<std::shared_ptr<const state::Claim>> Prepare(const state::ObjectRef& claim,
                                                              TimePoint asked_at) override;
  absl::Status Unprepare(const state::ObjectRef& claim) override;

 private:
  absl::StatusOr<std::shared_ptr<const state::Claim>> Grant(const state::ObjectRef& claim,
                                                            TimePoint asked_at);
  absl::StatusOr<claims::ParsedClaim> Read(const state::ObjectRef& claim);
  absl::Status Align(claims::ParsedClaim& parsed, const Machine& machine);

  const Options options_;
  api::Client& client_;
  state::Keeper& keeper_;
  Metrics& metrics_;
};

}  // namespace dra_cpu::daemon
