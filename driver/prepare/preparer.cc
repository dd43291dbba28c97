#include "driver/prepare/preparer.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "driver/base/names.h"
#include "driver/base/status.h"
#include "driver/enforce/host/tuning.h"
#include "driver/ledger/claim_files.h"
#include "driver/prepare/collector.h"
#include "driver/prepare/shared_part.h"
#include "driver/prepare/warnings.h"

namespace dra_cpu::prepare {
namespace {

// Counted from the start of a call, which the kubelet gives 45 s.
constexpr std::chrono::seconds kPodWait(3);
constexpr std::chrono::seconds kReadyWait(20);

std::string AdviceFor(const absl::Status& error) {
  if (absl::IsUnauthenticated(error)) {
    return "waiting will not help: give the daemon's service account that permission, as the "
           "chart's ClusterRole and its binding do";
  }
  if (absl::IsResourceExhausted(error)) {
    return "waiting can help: the pod starts once a holder ends, or recreate it to have it "
           "scheduled afresh";
  }
  return absl::IsUnavailable(error) || absl::IsCancelled(error)
             ? "waiting can help: the kubelet tries again"
             : "waiting will not help: correct this and recreate the pod";
}

// Whatever its HTTP status, a failure of the server says nothing about the claim. A missing
// permission gets a code that no error of the disk has.
absl::Status ServerFault(std::string_view action, const absl::Status& error) {
  const std::string message = absl::StrFormat("cannot %s: %s", action, error.message());
  return absl::IsPermissionDenied(error) ? absl::UnauthenticatedError(message)
                                         : absl::UnavailableError(message);
}

// Whether it has a shared part, or chooses among NUMA nodes and will not make way later.
bool CouldTakePromisedRoom(const ledger::Allocation& allocation, const ledger::Snapshot& now) {
  const auto has_shared_part = [](const model::Grant& one) { return one.shared_part.millis > 0; };
  if (std::ranges::any_of(allocation.claim.grants, has_shared_part)) return true;
  return std::ranges::any_of(allocation.requests, [&](const allocator::Request& request) {
    return request.group.level != allocator::Level::kNuma && !request.exact &&
           !(request.movable && now.moves_allowed);
  });
}

}  // namespace

Preparer::Prepared Preparer::Prepare(const model::ObjectRef& claim, const Call& call) {
  const Time started = parts_.clock.Now();
  Prepared prepared = Grant(claim, call);
  const absl::Status status = prepared.ok() ? AwaitReady(**prepared, call) : prepared.status();
  parts_.metrics.Prepared(status, parts_.clock.Now() - started);
  if (!status.ok()) return Refuse(claim, status);
  spdlog::info("prepared claim {} ({}) on CPUs [{}]", claim.ToString(), claim.uid,
               (*prepared)->cpus().ToString());
  return prepared;
}

// A container that will not leave the CPUs is reported, and does not keep this pod from starting. A
// runtime that would not ask us about its containers does. The grant then waits for the next call.
absl::Status Preparer::AwaitReady(const model::Claim& claim, const Call& call) const {
  if (claim.grants.empty()) return absl::OkStatus();
  const uint64_t revision = parts_.writer.snapshot()->revision;
  const auto is_ready = [&](const std::shared_ptr<const status::NodeStatus>& status) {
    return status->IsReadyFor(claim, revision) && status->CheckEnforceable(claim).ok();
  };
  const auto wait = [&](Time until) { return parts_.feed.Await(parts_.clock, is_ready, until); };
  return Wait(call, call.began + kReadyWait, wait) ? absl::OkStatus()
                                                   : parts_.feed.Get()->CheckEnforceable(claim);
}

// The kubelet's own Event wraps the message, so ours has the cause and the fix apart.
absl::Status Preparer::Refuse(const model::ObjectRef& claim, const absl::Status& error) {
  model::Finding refusal{
      .reason = model::Reason::kRefused,
      .severity = model::Severity::kAdvice,
      .cause = absl::StrFormat("claim %.320s: %s", claim.ToString(), error.message()),
      .fix = AdviceFor(error)};
  const std::shared_ptr<const model::Pods> pods = parts_.pods.known();
  for (const auto& [uid, pod] : *pods) {
    if (!pod->pending || !pod->Has(claim)) continue;
    refusal.pod = pod->ref;
    parts_.events.Record(refusal);
  }
  if (refusal.pod.uid.empty()) spdlog::warn("refused {}", refusal.Message());
  return {error.code(), refusal.Message()};
}

absl::Status Preparer::Unprepare(const model::ObjectRef& claim, const Call& call) {
  const absl::StatusOr<CpuSet> freed = Free(claim, call);
  parts_.metrics.Unprepared(freed.status());
  if (freed.ok()) {
    spdlog::info("unprepared claim {} ({}), freeing CPUs [{}]", claim.ToString(), claim.uid,
                 freed->ToString());
  } else {
    spdlog::error("cannot unprepare claim {}: {}", claim.ToString(), Message(freed.status()));
  }
  return Within("claim " + claim.ToString(), freed.status());
}

Preparer::Prepared Preparer::Grant(const model::ObjectRef& claim, const Call& call) {
  RETURN_IF_ERROR(model::CheckNames(claim));
  RETURN_IF_ERROR(TakeTurn(claim.uid, call));
  const absl::Cleanup end_turn = [&] { EndTurn(claim.uid); };
  // Even a known claim is read: after a missed Unprepare it may have been allocated anew.
  absl::StatusOr<ParsedClaim> parsed = Read(claim);
  const absl::Status refreshed = parsed.ok() ? parts_.reserved_cpus.Refresh() : absl::OkStatus();
  const std::shared_ptr<const ledger::Snapshot> snapshot = parts_.writer.snapshot();
  const auto known = snapshot->ledger.find(claim.uid);
  if (known != snapshot->ledger.end() &&
      (!parsed.ok() || ledger::IsPreparedAs(*known->second, parsed->allocation))) {
    return parts_.writer.PrepareAgain(claim.uid);
  }
  RETURN_IF_ERROR(parsed.status());
  RETURN_IF_ERROR(refreshed);
  if (parsed->reserved_for_group) FindPodsOfGroup(parsed->allocation.claim, call);
  // An external allocator's devices are taken whole by default, as dra-driver-cpu's are.
  const bool whole_by_default = snapshot->layout->config.chooser == CpuChooser::kExternal;
  for (model::Finding& warning : parsed->warnings) {
    if (whole_by_default && warning.reason == model::Reason::kCapacityNotSet) continue;
    for (const model::ObjectRef& pod : parsed->allocation.claim.pods) {
      warning.pod = pod;
      parts_.events.Record(warning);
    }
  }
  if (parsed->allocation.requests.empty()) {
    return std::make_shared<const model::Claim>(parsed->allocation.claim);
  }
  RETURN_IF_ERROR(host::AdmitTuning(host_root_, *snapshot->layout, parsed->allocation));
  RETURN_IF_ERROR(Align(*parsed, snapshot->layout->machine));
  const Config& config = snapshot->layout->config;
  if (config.uncovered_claims == UncoveredClaims::kRefuse &&
      !config.publish_node_allocatable_mapping) {
    ASSIGN_OR_RETURN(parsed->allocation.cover_millis, CpuRequestOf(parsed->allocation.claim, call));
  }

  model::Claim& wanted = parsed->allocation.claim;
  const std::shared_ptr<const model::Pods> pods = parts_.pods.Await({});
  wanted.mounts_left_to_nri = ledger::AreMountsBlocked(wanted, *pods);
  RETURN_IF_ERROR(AddSharedParts(*pods, config, parsed->allocation));
  if (CouldTakePromisedRoom(parsed->allocation, *snapshot)) {
    parsed->allocation.promised = parts_.promises.Outstanding(*pods, snapshot->ledger, claim);
  }
  return Place(parsed->allocation, call);
}

// The scheduler hands out a claim's CPUs again once it is deallocated. After a forced deletion that
// is before the kubelet has unprepared it, so such a grant gives way.
Preparer::Prepared Preparer::Place(const ledger::Allocation& allocation, const Call& call) {
  Prepared prepared = parts_.writer.Prepare(allocation, call.cancelled);
  if (!absl::IsResourceExhausted(prepared.status())) return prepared;
  const absl::Status collected = CollectAbandoned(parts_.client, parts_.writer, {}, node_name_);
  if (!collected.ok())
    return ServerFault("tell whether the claims in its way have ended", collected);
  prepared = parts_.writer.Prepare(allocation, call.cancelled);
  if (absl::IsResourceExhausted(prepared.status()) && parts_.rescheduler != nullptr) {
    parts_.rescheduler->OnRefusal(allocation);
  }
  return prepared;
}

absl::StatusOr<CpuSet> Preparer::Free(const model::ObjectRef& claim, const Call& call) {
  RETURN_IF_ERROR(TakeTurn(claim.uid, call));
  const absl::Cleanup end_turn = [&] { EndTurn(claim.uid); };
  return parts_.writer.Unprepare(claim.uid);
}

absl::StatusOr<ParsedClaim> Preparer::Read(const model::ObjectRef& claim) {
  const absl::StatusOr<Json> object = parts_.client.Get(api::PathOf(claim));
  if (absl::IsNotFound(object.status())) return Invalid("it has been deleted");
  if (!object.ok()) return ServerFault("read it from the API server", object.status());
  if (TextAt(*object, "metadata", "uid") != claim.uid) {
    return Invalid("it has been replaced by another claim of the same name");
  }
  return ParseClaim(*object, node_name_);
}

absl::Status Preparer::Align(ParsedClaim& parsed, const Machine& machine) {
  if (parsed.to_align.empty()) return absl::OkStatus();
  const absl::StatusOr<Neighbourhoods> own = aligner_.Locate(parsed.foreign_devices, machine);
  if (!own.ok()) return ServerFault("look up where its other devices are", own.status());

  // A claim that pods share goes by the first of them.
  const model::Claim& claim = parsed.allocation.claim;
  const std::shared_ptr<const model::Pods> pods = parts_.pods.Await({});
  const model::Pod* pod = nullptr;
  PodHints hints{.containers = {{"", {.devices = *own}}}};
  if (own->empty() && !claim.pods.empty()) {
    if (pods->contains(claim.pods.front().uid)) pod = pods->at(claim.pods.front().uid).get();
    hints = aligner_.HintsOf(claim.pods.front(), pod, machine, claim.ref.name);
  }
  for (const size_t index : parsed.to_align) {
    std::vector<Hints> of_holders;
    for (const auto& [name, one] : hints.containers) {
      if (pod == nullptr || (pod->containers.contains(name) &&
                             pod->containers.at(name).Uses(claim, claim.grants[index]))) {
        of_holders.push_back(one);
      }
    }
    Prefer(of_holders, parsed.allocation.requests[index]);
  }
  return absl::OkStatus();
}

absl::Status Preparer::AddSharedParts(const model::Pods& pods, const Config& config,
                                      ledger::Allocation& allocation) {
  if (config.pinning == Pinning::kOff) return absl::OkStatus();
  const auto read_sibling = [&](const std::string& name) -> absl::StatusOr<ledger::Allocation> {
    const auto object = parts_.client.Get(api::PathOf({allocation.claim.ref.name_space, name}));
    if (!object.ok()) return ServerFault("read its container's claim " + name, object.status());
    // If that one is faulty, its own Prepare says so.
    return ParseClaim(*object, node_name_).value_or(ParsedClaim()).allocation;
  };
  for (const model::ObjectRef& pod : allocation.claim.pods) {
    if (!pods.contains(pod.uid)) continue;
    RETURN_IF_ERROR(AskForSharedParts(*pods.at(pod.uid), config, read_sibling, allocation));
  }
  return absl::OkStatus();
}

// Adds this node's pods that have the claim.
void Preparer::FindPodsOfGroup(model::Claim& claim, const Call& call) const {
  AwaitPods(call, [&](const model::Pods& pods) {
    for (const auto& [uid, pod] : pods) {
      if (pod->Has(claim.ref) && !pod->ending() && std::ranges::count(claim.pods, pod->ref) == 0) {
        claim.pods.push_back(pod->ref);
      }
    }
    return !claim.pods.empty();
  });
}

// Of the pods that share a claim, some may have gone.
absl::StatusOr<int64_t> Preparer::CpuRequestOf(const model::Claim& claim, const Call& call) const {
  int64_t millis = 0;
  size_t known = 0;
  AwaitPods(call, [&](const model::Pods& pods) {
    millis = 0;
    known = 0;
    for (const model::ObjectRef& ref : claim.pods) {
      const auto pod = pods.find(ref.uid);
      if (pod == pods.end()) continue;
      millis += pod->second->scheduled_millis;
      ++known;
    }
    return known == claim.pods.size();
  });
  if (known > 0) return millis;
  return absl::UnavailableError(
      "`uncoveredClaims: refuse` needs its pod's CPU request, and the daemon has not seen that "
      "pod; `dra-cpu doctor` says whether it can follow pods");
}

// The kubelet can hear of a pod a moment before the driver does.
void Preparer::AwaitPods(const Call& call,
                         const std::function<bool(const model::Pods&)>& suffice) const {
  Wait(call, call.began + kPodWait, [&](Time until) {
    if (suffice(*parts_.pods.Await({}))) return true;
    parts_.clock.Sleep(until - parts_.clock.Now(), {});
    return false;
  });
}

absl::Status Preparer::TakeTurn(const std::string& uid, const Call& call) {
  const auto take = [&](Time until) {
    busy_uids_.Await(parts_.clock, [&](const auto& busy) { return !busy.contains(uid); }, until);
    bool taken = false;
    busy_uids_.Update([&](auto& busy) { taken = busy.insert(uid).second; });
    return taken;
  };
  return Wait(call, kNever, take) ? absl::OkStatus()
                                  : absl::CancelledError("an earlier call about it has not ended");
}

void Preparer::EndTurn(const std::string& uid) {
  busy_uids_.Update([&](auto& busy) { busy.erase(uid); });
}

// gRPC does not signal a cancellation, so `wait` is given a short time, again and again.
bool Preparer::Wait(const Call& call, Time deadline, const std::function<bool(Time)>& wait) const {
  constexpr std::chrono::milliseconds kSlice(100);
  while (!wait(std::min(parts_.clock.Now() + kSlice, deadline))) {
    if (call.cancelled() || parts_.clock.Now() >= deadline) return false;
  }
  return true;
}

}  // namespace dra_cpu::prepare
