#include "driver/claims/preparer.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "driver/api/collection.h"
#include "driver/base/names.h"
#include "driver/base/status.h"
#include "driver/claims/alignment.h"
#include "driver/claims/collector.h"
#include "driver/claims/warnings.h"
#include "driver/state/advice.h"
#include "driver/state/claim_files.h"

namespace dra_cpu::claims {
namespace {

// Counted from the start of a call, which the kubelet gives 45 s.
constexpr std::chrono::seconds kPodWait(3);
constexpr std::chrono::seconds kRuntimeWait(10);
constexpr std::chrono::seconds kVacatingWait(20);

std::string AdviceFor(const absl::Status& error) {
  const std::string wait = state::kWaitingCanHelp;
  if (absl::IsResourceExhausted(error)) {
    return wait + "the pod starts once a holder ends, or recreate it to have it scheduled afresh";
  }
  if (absl::IsUnavailable(error) || absl::IsCancelled(error))
    return wait + "the kubelet tries again";
  return std::string(state::kWaitingWillNotHelp) + "correct this and recreate the pod";
}

// Whatever its HTTP status, a failure of the server says nothing about the claim.
absl::Status ServerFault(std::string_view action, const absl::Status& error) {
  return absl::UnavailableError(absl::StrFormat("cannot %s: %s", action, error.message()));
}

// Whether it chooses among NUMA nodes, and will not make way later.
bool CouldTakePromisedRoom(const state::Allocation& allocation, const state::Snapshot& now) {
  return std::ranges::any_of(allocation.requests, [&](const allocator::Request& request) {
    return request.group.level != allocator::Level::kNuma && !request.exact &&
           !(request.movable && now.moves_allowed);
  });
}

}  // namespace

Preparer::Prepared Preparer::Prepare(const state::ObjectRef& claim, const kubelet::Call& call) {
  const Time started = clock_.Now();
  Prepared prepared = Grant(claim, call);
  if (prepared.ok() && !(*prepared)->grants.empty()) {
    // A container that will not leave is reported, and does not keep this pod from starting.
    Wait(call, call.began + kVacatingWait,
         [&](Time until) { return options_.await_vacated(**prepared, until); });
  }
  options_.prepared(prepared.status(), clock_.Now() - started);
  if (prepared.ok()) {
    spdlog::info("prepared claim {} ({}) on CPUs [{}]", claim.ToString(), claim.uid,
                 (*prepared)->cpus().ToString());
    return prepared;
  }
  const absl::Status& error = prepared.status();
  const std::string message =
      absl::StrFormat("claim %.320s: %s; %s", claim.ToString(), error.message(), AdviceFor(error));
  spdlog::warn("refused {}", message);
  return absl::Status(error.code(), message);
}

absl::Status Preparer::Unprepare(const state::ObjectRef& claim, const kubelet::Call& call) {
  const absl::StatusOr<CpuSet> freed = Free(claim, call);
  options_.unprepared(freed.status());
  if (freed.ok()) {
    spdlog::info("unprepared claim {} ({}), freeing CPUs [{}]", claim.ToString(), claim.uid,
                 freed->ToString());
  } else {
    spdlog::error("cannot unprepare claim {}: {}", claim.ToString(), Message(freed.status()));
  }
  return Within("claim " + claim.ToString(), freed.status());
}

Preparer::Prepared Preparer::Grant(const state::ObjectRef& claim, const kubelet::Call& call) {
  RETURN_IF_ERROR(state::CheckNames(claim));
  RETURN_IF_ERROR(TakeTurn(claim.uid, call));
  const absl::Cleanup end_turn = [&] { EndTurn(claim.uid); };
  // Even a known claim is read: after a missed Unprepare it may have been allocated anew.
  absl::StatusOr<ParsedClaim> parsed = Read(claim);
  const absl::Status refreshed = parsed.ok() ? options_.refresh_layout() : absl::OkStatus();
  const std::shared_ptr<const state::Snapshot> snapshot = keeper_.snapshot();
  const auto known = snapshot->ledger.find(claim.uid);
  if (known != snapshot->ledger.end() &&
      (!parsed.ok() || state::IsPreparedAs(*known->second, parsed->allocation))) {
    return keeper_.PrepareAgain(claim.uid);
  }
  RETURN_IF_ERROR(parsed.status());
  RETURN_IF_ERROR(refreshed);
  if (parsed->reserved_for_group) FindPodsOfGroup(parsed->allocation.claim, call);
  // An external allocator's devices are taken whole by default, as dra-driver-cpu's are.
  const bool whole_by_default = snapshot->layout->config.chooser == CpuChooser::kExternal;
  for (const ClaimWarning& warning : parsed->warnings) {
    if (whole_by_default && warning.reason == kCapacityNotSet) continue;
    for (const state::ObjectRef& pod : parsed->allocation.claim.pods) {
      options_.record({pod, Severity::kWarning, warning.reason, warning.message});
    }
  }
  if (parsed->allocation.requests.empty()) {
    return std::make_shared<const state::Claim>(parsed->allocation.claim);
  }
  RETURN_IF_ERROR(options_.vet(*snapshot->layout, parsed->allocation));
  RETURN_IF_ERROR(Align(*parsed, snapshot->layout->machine));
  const Config& config = snapshot->layout->config;
  if (config.uncovered_claims == UncoveredClaims::kRefuse &&
      !config.publish_node_allocatable_mapping) {
    ASSIGN_OR_RETURN(parsed->allocation.cover_millis,
                     AwaitCpuRequest(parsed->allocation.claim, call));
  }
  absl::Status runtime;
  Wait(call, call.began + kRuntimeWait,
       [&](Time until) { return (runtime = options_.await_runtime(until)).ok(); });
  RETURN_IF_ERROR(runtime);
  state::Claim& wanted = parsed->allocation.claim;
  const std::shared_ptr<const state::Pods> pods = options_.pods();
  wanted.mounts_left_to_nri = state::AreMountsBlocked(wanted, *pods);
  if (CouldTakePromisedRoom(parsed->allocation, *snapshot)) {
    parsed->allocation.promised = promises_.Outstanding(*pods, snapshot->ledger, claim);
  }
  return Place(parsed->allocation, call);
}

// The scheduler hands out a claim's CPUs again once it is deallocated. After a forced deletion that
// is before the kubelet has unprepared it, so such a grant gives way.
Preparer::Prepared Preparer::Place(const state::Allocation& allocation, const kubelet::Call& call) {
  Prepared prepared = keeper_.Prepare(allocation, call.cancelled);
  if (!absl::IsResourceExhausted(prepared.status())) return prepared;
  const absl::Status collected = CollectAbandoned(client_, keeper_, {}, options_.node_name);
  if (!collected.ok())
    return ServerFault("tell whether the claims in its way have ended", collected);
  prepared = keeper_.Prepare(allocation, call.cancelled);
  if (absl::IsResourceExhausted(prepared.status())) options_.no_room(allocation);
  return prepared;
}

absl::StatusOr<CpuSet> Preparer::Free(const state::ObjectRef& claim, const kubelet::Call& call) {
  RETURN_IF_ERROR(TakeTurn(claim.uid, call));
  const absl::Cleanup end_turn = [&] { EndTurn(claim.uid); };
  return keeper_.Unprepare(claim.uid);
}

absl::StatusOr<ParsedClaim> Preparer::Read(const state::ObjectRef& claim) {
  const absl::StatusOr<Json> object = client_.Get(PathOf(claim));
  if (absl::IsNotFound(object.status())) return Invalid("it has been deleted");
  if (!object.ok()) return ServerFault("read it from the API server", object.status());
  if (TextAt(*object, "metadata", "uid") != claim.uid) {
    return Invalid("it has been replaced by another claim of the same name");
  }
  return ParseClaim(*object, options_.node_name);
}

absl::Status Preparer::Align(ParsedClaim& parsed, const Machine& machine) {
  if (parsed.foreign_devices.empty() || parsed.to_align.empty()) return absl::OkStatus();
  const absl::StatusOr<api::Listing> slices =
      api::List(client_, absl::StrFormat("%s/resourceslices?fieldSelector=%s", kResourceApi,
                                         api::Escape("spec.nodeName=" + options_.node_name)));
  if (!slices.ok()) return ServerFault("look up where its other devices are", slices.status());
  const std::vector<allocator::Neighbourhood> all =
      NeighbourhoodsOf(parsed.foreign_devices, slices->items, machine, options_.host_root);
  for (const size_t index : parsed.to_align) {
    allocator::Request& request = parsed.allocation.requests[index];
    for (const allocator::Neighbourhood& near : all) request.preferred |= near.cpus;
    if (all.size() > 1) request.divided = all;
  }
  return absl::OkStatus();
}

// Adds this node's pods that have the claim. The one that the kubelet asks for may not be known
// yet.
void Preparer::FindPodsOfGroup(state::Claim& claim, const kubelet::Call& call) const {
  Wait(call, call.began + kPodWait, [&](Time until) {
    const std::shared_ptr<const state::Pods> pods = options_.pods();
    for (const auto& [uid, pod] : *pods) {
      if (pod->ref.name_space == claim.ref.name_space && !pod->ending() &&
          pod->claim_names.contains(claim.ref.name) &&
          std::ranges::count(claim.pods, pod->ref) == 0) {
        claim.pods.push_back(pod->ref);
      }
    }
    if (claim.pods.empty()) clock_.Sleep(until - clock_.Now(), {});
    return !claim.pods.empty();
  });
}

// The kubelet can hear of a pod a moment before the driver does. Of the pods that share a claim,
// some may have gone.
absl::StatusOr<int64_t> Preparer::AwaitCpuRequest(const state::Claim& claim,
                                                  const kubelet::Call& call) const {
  int64_t millis = 0;
  size_t known = 0;
  const auto knows_all = [&](Time until) {
    const std::shared_ptr<const state::Pods> pods = options_.pods();
    millis = 0;
    known = 0;
    for (const state::ObjectRef& ref : claim.pods) {
      const auto pod = pods->find(ref.uid);
      if (pod == pods->end()) continue;
      millis += pod->second->scheduled_millis;
      ++known;
    }
    if (known < claim.pods.size()) clock_.Sleep(until - clock_.Now(), {});
    return known == claim.pods.size();
  };
  Wait(call, call.began + kPodWait, knows_all);
  if (known > 0) return millis;
  return absl::UnavailableError(
      "`uncoveredClaims: refuse` needs its pod's CPU request, and the daemon has not seen that "
      "pod; "
      "`dra-cpu doctor` says whether it can follow pods");
}

absl::Status Preparer::TakeTurn(const std::string& uid, const kubelet::Call& call) {
  const auto take = [&] {
    const MutexLock lock(mutex_);
    return busy_uids_.insert(uid).second;
  };
  if (Wait(call, kNever, [&](Time until) { return clock_.Await(turn_ended_, take, {}, until); })) {
    return absl::OkStatus();
  }
  return absl::CancelledError("an earlier call about it has not ended");
}

void Preparer::EndTurn(const std::string& uid) {
  const MutexLock lock(mutex_);
  busy_uids_.erase(uid);
  turn_ended_.Notify();
}

// gRPC does not signal a cancellation, so `wait` is given a short time, again and again.
bool Preparer::Wait(const kubelet::Call& call, Time deadline,
                    const std::function<bool(Time)>& wait) const {
  constexpr std::chrono::milliseconds kSlice(100);
  while (!wait(std::min(clock_.Now() + kSlice, deadline))) {
    if (call.cancelled() || clock_.Now() >= deadline) return false;
  }
  return true;
}

}  // namespace dra_cpu::claims
