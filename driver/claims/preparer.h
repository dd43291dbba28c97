#pragma once

#include <filesystem>
#include <functional>
#include <set>
#include <string>

#include "driver/api/client.h"
#include "driver/base/clock.h"
#include "driver/base/mutex.h"
#include "driver/claims/allocation.h"
#include "driver/claims/pod_event.h"
#include "driver/claims/promises.h"
#include "driver/kubelet/handler.h"
#include "driver/state/keeper.h"
#include "driver/state/pod.h"

namespace dra_cpu::claims {

// Answers the kubelet: reads the claim, and has the keeper grant or free its CPUs. Calls about one
// claim take turns. Each error ends by saying whether waiting can help.
class Preparer : public kubelet::Handler {
 public:
  struct Options {
    std::string node_name;
    std::filesystem::path host_root;

    // Brings the layout up to date, before anything is granted from it.
    std::function<absl::Status()> refresh_layout;

    // May refuse an allocation, or add to its requests.
    std::function<absl::Status(const state::Layout&, state::Allocation&)> vet;

    // Each waits until its deadline at most: for a new grant to be enforceable, and for the other
    // containers, and the host if it is asked to, to have left a claim's CPUs.
    std::function<absl::Status(Time deadline)> await_runtime;
    std::function<bool(const state::Claim&, Time deadline)> await_vacated;

    std::function<std::shared_ptr<const state::Pods>()> pods;
    std::function<void(PodEvent)> record;
    std::function<void(const state::Allocation&)> no_room;
    std::function<void(const absl::Status& outcome, Duration took)> prepared;
    std::function<void(const absl::Status& outcome)> unprepared;
  };

  Preparer(Options options, api::Client& client, state::Keeper& keeper, const Clock& clock)
      : options_(std::move(options)),
        client_(client),
        keeper_(keeper),
        clock_(clock),
        promises_(client, options_.node_name) {}

  Prepared Prepare(const state::ObjectRef& claim, const kubelet::Call& call) override;
  absl::Status Unprepare(const state::ObjectRef& claim, const kubelet::Call& call) override;

 private:
  Prepared Grant(const state::ObjectRef& claim, const kubelet::Call& call);
  absl::StatusOr<CpuSet> Free(const state::ObjectRef& claim, const kubelet::Call& call);
  absl::StatusOr<ParsedClaim> Read(const state::ObjectRef& claim);
  absl::Status Align(ParsedClaim& parsed, const Machine& machine);
  void FindPodsOfGroup(state::Claim& claim, const kubelet::Call& call) const;
  Prepared Place(const state::Allocation& allocation, const kubelet::Call& call);
  absl::StatusOr<int64_t> AwaitCpuRequest(const state::Claim& claim,
                                          const kubelet::Call& call) const;

  absl::Status TakeTurn(const std::string& uid, const kubelet::Call& call);
  void EndTurn(const std::string& uid);
  bool Wait(const kubelet::Call& call, Time deadline, const std::function<bool(Time)>& wait) const;

  const Options options_;
  api::Client& client_;
  state::Keeper& keeper_;
  const Clock& clock_;
  Promises promises_;

  Signal turn_ended_;
  Mutex mutex_;
  std::set<std::string> busy_uids_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace dra_cpu::claims
