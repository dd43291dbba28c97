#include "driver/daemon/preparer.h"

#include <spdlog/spdlog.h>

#include "driver/api/collection.h"
#include "driver/base/names.h"
#include "driver/base/status.h"
#include "driver/claims/alignment.h"

namespace dra_cpu::daemon {
namespace {

const char* AdviceFor(const absl::Status& error) {
  if (absl::IsResourceExhausted(error)) {
    return "waiting can help: the pod starts once a holder ends, or recreate it to have it "
           "scheduled afresh";
  }
  if (absl::IsUnavailable(error)) return "waiting can help: the kubelet tries again";
  return "waiting will not help: correct this and recreate the pod";
}

// Whatever its HTTP status, a failure of the server says nothing about the claim.
absl::Status ServerFault(std::string_view action, const absl::Status& error) {
  return absl::UnavailableError(absl::StrFormat("cannot %s: %s", action, error.message()));
}

}  // namespace

absl::StatusOr<std::shared_ptr<const state::Claim>> Preparer::Prepare(const state::ObjectRef& claim,
                                                                      TimePoint asked_at) {
  const TimePoint started = std::chrono::steady_clock::now();
  auto prepared = Grant(claim, asked_at);
  metrics_.Prepared(prepared.status(), std::chrono::steady_clock::now() - started);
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

absl::Status Preparer::Unprepare(const state::ObjectRef& claim) {
  const absl::StatusOr<CpuSet> freed = keeper_.Release(claim.uid);
  metrics_.Unprepared(freed.status());
  if (freed.ok()) {
    spdlog::info("unprepared claim {} ({}), freeing CPUs [{}]", claim.ToString(), claim.uid,
                 freed->ToString());
  } else {
    spdlog::error("cannot unprepare claim {}: {}", claim.ToString(), Message(freed.status()));
  }
  return Within("claim " + claim.ToString(), freed.status());
}

absl::StatusOr<std::shared_ptr<const state::Claim>> Preparer::Grant(const state::ObjectRef& claim,
                                                                    TimePoint asked_at) {
  RETURN_IF_ERROR(state::CheckNames(claim));
  // Even a known claim is read: after a missed Unprepare it may have been allocated anew.
  absl::StatusOr<claims::ParsedClaim> parsed = Read(claim);
  const std::shared_ptr<const state::Snapshot> snapshot = keeper_.snapshot();
  const auto known = snapshot->ledger.find(claim.uid);
  if (known != snapshot->ledger.end() &&
      (!parsed.ok() || state::IsPreparedAs(*known->second, parsed->allocation))) {
    return keeper_.Recall(claim.uid);
  }
  RETURN_IF_ERROR(parsed.status());
  if (parsed->allocation.requests.empty()) {
    return std::make_shared<const state::Claim>(parsed->allocation.claim);
  }
  RETURN_IF_ERROR(Align(*parsed, snapshot->layout->machine));
  RETURN_IF_ERROR(options_.await_runtime(asked_at));
  return keeper_.Prepare(parsed->allocation);
}

absl::StatusOr<claims::ParsedClaim> Preparer::Read(const state::ObjectRef& claim) {
  const absl::StatusOr<Json> object = client_.Get(claims::PathOf(claim));
  if (absl::IsNotFound(object.status())) return Invalid("it has been deleted");
  if (!object.ok()) return ServerFault("read it from the API server", object.status());
  if (TextAt(*object, "metadata", "uid") != claim.uid) {
    return Invalid("it has been replaced by another claim of the same name");
  }
  return claims::ParseClaim(*object, options_.node_name);
}

absl::Status Preparer::Align(claims::ParsedClaim& parsed, const Machine& machine) {
  if (parsed.foreign_devices.empty() || parsed.to_align.empty()) return absl::OkStatus();
  const absl::StatusOr<api::Listing> slices =
      api::List(client_, absl::StrFormat("%s/resourceslices?fieldSelector=%s", kResourceApi,
                                         api::Escape("spec.nodeName=" + options_.node_name)));
  if (!slices.ok()) return ServerFault("look up where its other devices are", slices.status());
  const CpuSet near =
      claims::CpusNearDevices(parsed.foreign_devices, slices->items, machine, options_.host_root);
  for (const size_t request : parsed.to_align) parsed.allocation.requests[request].preferred = near;
  return absl::OkStatus();
}

}  // namespace dra_cpu::daemon
