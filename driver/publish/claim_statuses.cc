#include "driver/publish/claim_statuses.h"

#include <algorithm>
#include <utility>

#include "driver/base/status.h"
#include "driver/publish/observed.h"

namespace dra_cpu::publish {
namespace {

// Claims cannot be watched by node, so a status that someone else spoils is found by reading it.
constexpr std::chrono::minutes kRecheckInterval(5);
constexpr std::chrono::seconds kRefusedRetryInterval(10);

}  // namespace

void ClaimStatuses::Show(const std::shared_ptr<const status::NodeStatus>& status) {
  outbox_.Post("the claims' statuses", {}, [this, status] {
    QueueWrites(*status);
    return kNever;
  });
}

void ClaimStatuses::QueueWrites(const status::NodeStatus& status) {
  const ledger::Snapshot& snapshot = *status.snapshot;
  std::map<std::string, Json> observed = ObservedOfClaims(status);
  const Time now = clock_.Now();
  std::erase_if(by_uid_, [&](const auto& shown) { return !snapshot.ledger.contains(shown.first); });
  for (const auto& [uid, claim] : snapshot.ledger) {
    if (claim->automatic()) continue;
    if (!status.containers_unknown.empty()) observed[uid]["unknown"] = status.containers_unknown;
    auto entries = StatusEntries(snapshot.layout->machine, *claim, observed[uid]);
    Shown& shown = by_uid_[uid];
    if (entries == shown.entries && now < shown.recheck_at) continue;
    shown = {claim->ref, std::move(entries), now + kRecheckInterval, shown.error};
    outbox_.Write(absl::StrFormat("the status of claim %s (%s)", claim->ref.ToString(), uid),
                  std::bind_front(&ClaimStatuses::Write, this, uid));
  }
  ReportFailures();
}

absl::Status ClaimStatuses::Write(const std::string& uid) {
  if (!by_uid_.contains(uid)) return absl::OkStatus();
  Shown& shown = by_uid_[uid];
  absl::Status status = WriteStatus(client_, shown.claim, shown.entries);
  // Losing a race to another writer is no failure, and the outbox tries again.
  if (absl::IsAborted(status)) return status;
  shown.recheck_at =
      clock_.Now() + (status.ok() ? Duration(kRecheckInterval) : kRefusedRetryInterval);
  if (std::exchange(shown.error, status) != status) ReportFailures();
  return status;
}

void ClaimStatuses::ReportFailures() {
  model::Outcome outcome;
  for (const auto& [uid, shown] : by_uid_) {
    if (shown.error.ok()) continue;
    outcome.findings.push_back(
        {.reason = model::Reason::kStatusNotWritten,
         .cause = absl::StrFormat("cannot write the status of claim %s: %s", shown.claim.ToString(),
                                  shown.error.message())});
  }
  board_.Set(model::Part::kClaimStatuses, outcome);
}

}  // namespace dra_cpu::publish
