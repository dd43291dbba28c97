#include "driver/publish/claim_statuses.h"

#include <algorithm>
#include <utility>

#include "driver/base/status.h"

namespace dra_cpu::publish {
namespace {

// Claims cannot be watched by node, so a status that someone else spoils is found by reading it.
constexpr std::chrono::minutes kRecheckInterval(5);
constexpr std::chrono::seconds kRefusedRetryInterval(10);

// The server takes 10 KiB of data for each entry.
constexpr size_t kMaxListBytes = 3500;
constexpr size_t kMaxNotTunedBytes = 1500;

void Append(Json& observed, const std::string& list, Json item, size_t max_bytes = kMaxListBytes) {
  if (Dump(At(observed, list)).size() + Dump(item).size() <= max_bytes) {
    observed[list].push_back(std::move(item));
  } else {
    observed["incomplete"] = true;
  }
}

// By claim UID.
std::map<std::string, Json> ObservedOfClaims(const status::NodeStatus& status) {
  std::map<std::string, Json> observed;
  for (const status::ContainerStatus& container : status.containers) {
    if (!status.containers_unknown.empty() || !container.running || container.claim_uids.empty())
      continue;
    Json item = {{"pod", container.pod.name}, {"name", container.name}, {"mixed", container.mixed}};
    if (!container.actual.empty()) item["cpuset"] = container.actual.ToString();
    for (const std::string& uid : container.claim_uids) Append(observed[uid], "containers", item);
  }
  for (const model::Finding& finding : status.findings) {
    if (finding.severity < model::Severity::kWarning) continue;
    for (const std::string& uid : finding.claims) {
      if (finding.reason == model::Reason::kNotTuned) {
        Append(observed[uid], "notTuned", finding.Message(), kMaxNotTunedBytes);
      } else {
        Append(observed[uid], "problems",
               {{"pod", finding.pod.name},
                {"reason", NameOf(finding.reason)},
                {"message", finding.Message()},
                {"cause", finding.cause},
                {"fix", finding.fix}});
      }
    }
  }
  return observed;
}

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
