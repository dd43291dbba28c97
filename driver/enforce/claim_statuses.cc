#include "driver/enforce/claim_statuses.h"

#include <algorithm>
#include <utility>

#include "driver/base/status.h"

namespace dra_cpu::enforce {
namespace {

// Claims cannot be watched by node, so a status that someone else spoils is found by reading it.
constexpr std::chrono::minutes kRecheckInterval(5);

// The server takes 10 KiB of data for each entry.
constexpr size_t kMaxListBytes = 3500;
constexpr size_t kMaxShortfallBytes = 1500;

void Append(Json& observed, const std::string& list, Json item, size_t max_bytes = kMaxListBytes) {
  if (Dump(At(observed, list)).size() + Dump(item).size() <= max_bytes) {
    observed[list].push_back(std::move(item));
  } else {
    observed["incomplete"] = true;
  }
}

// By claim UID.
std::map<std::string, Json> ObservedOfClaims(const Report& report) {
  std::map<std::string, Json> observed;
  for (const ContainerReport& container : report.containers) {
    if (!container.running || container.claim_uids.empty()) continue;
    Json item = {{"pod", container.pod.name}, {"name", container.name}, {"mixed", container.mixed}};
    if (!container.actual.empty()) item["cpuset"] = container.actual.ToString();
    for (const std::string& uid : container.claim_uids) Append(observed[uid], "containers", item);
  }
  for (const pinning::Violation& violation : report.violations) {
    const Json item = {
        {"pod", violation.pod.name}, {"reason", violation.reason}, {"message", violation.message}};
    for (const std::string& uid : violation.claim_uids) Append(observed[uid], "problems", item);
  }
  return observed;
}

}  // namespace

Outcome ClaimStatuses::Reconcile(const std::shared_ptr<const pinning::NodePlan>& plan,
                                 Trigger trigger) {
  const state::Snapshot& snapshot = *plan->snapshot;
  const Report report = report_();
  std::map<std::string, Json> observed = ObservedOfClaims(report);
  const Time now = clock_.Now();
  Outcome outcome;
  const MutexLock lock(mutex_);
  std::erase_if(by_uid_, [&](const auto& shown) { return !snapshot.ledger.contains(shown.first); });
  for (const auto& [uid, claim] : snapshot.ledger) {
    Json data = report.blind.empty() ? observed[uid] : Json{{"unknown", report.blind}};
    for (const Shortfall& shortfall : report.untuned) {
      if (shortfall.cpus.Intersects(claim->cpus()))
        Append(data, "notTuned", shortfall.message, kMaxShortfallBytes);
    }
    auto entries = claims::StatusEntries(snapshot.layout->machine, *claim, data);
    Shown& shown = by_uid_[uid];
    const std::string what = "the status of claim " + claim->ref.ToString();
    if (!shown.error.ok())
      outcome.warnings.push_back("cannot write " + what + ": " + Message(shown.error));
    const bool retry = !shown.error.ok() && trigger == Trigger::kTimer;
    if (entries == shown.entries && now < shown.recheck_at && !retry) continue;
    shown = {claim->ref, std::move(entries), now + kRecheckInterval, shown.error};
    outbox_.Post(absl::StrFormat("%s (%s)", what, uid),
                 std::bind_front(&ClaimStatuses::Write, this, uid));
  }
  return outcome;
}

size_t ClaimStatuses::failing() const {
  const MutexLock lock(mutex_);
  return std::ranges::count_if(by_uid_, [](const auto& shown) { return !shown.second.error.ok(); });
}

absl::Status ClaimStatuses::Write(const std::string& uid) {
  Shown wanted;
  {
    const MutexLock lock(mutex_);
    if (!by_uid_.contains(uid)) return absl::OkStatus();
    wanted = by_uid_[uid];
  }
  absl::Status status = claims::WriteStatus(client_, wanted.claim, wanted.entries);
  const MutexLock lock(mutex_);
  // Losing a race to another writer is no failure, and the outbox tries again.
  if (by_uid_.contains(uid) && !absl::IsAborted(status)) by_uid_[uid].error = status;
  return status;
}

}  // namespace dra_cpu::enforce
