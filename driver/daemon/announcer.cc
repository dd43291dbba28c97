#include "driver/daemon/announcer.h"

#include <spdlog/spdlog.h>

#include "absl/strings/str_format.h"
#include "driver/claims/status_entries.h"

namespace dra_cpu::daemon {

using claims::Severity;

std::string DescribeStranding(const CpuSet& lost) {
  return absl::StrFormat(
      "holds CPUs %s, which are offline or can no longer be granted, and it cannot be moved; "
      "recreate its pod",
      lost.ToString());
}

Announcer::Announcer(std::string node_name, api::Client& client, claims::Outbox& outbox,
                     const state::Keeper& keeper, Metrics& metrics)
    : node_name_(std::move(node_name)),
      client_(client),
      outbox_(outbox),
      keeper_(keeper),
      metrics_(metrics) {}

void Announcer::Announce(const state::Change& change) {
  const state::Snapshot& before = change.before;
  const bool starting = before.layout == nullptr;
  for (const auto& [uid, claim] : change.after->ledger) {
    const auto old = before.ledger.find(uid);
    if (old != before.ledger.end() && old->second == claim) continue;
    ShowStatus(claim->ref);
    if (old == before.ledger.end() && !starting) AnnounceGrant(*claim);
  }

  metrics_.Moved(change.moved.size());
  for (const auto& [claim, from] : change.moved) {
    TellPods(*claim, Severity::kNormal, "CPUsMoved",
             absl::StrFormat("moved from CPUs %s to %s %s", from.ToString(),
                             claim->cpus().ToString(), change.cause));
  }

  for (const auto& [uid, lost] : change.after->stranded) {
    const auto old = before.stranded.find(uid);
    if (old != before.stranded.end() && old->second.Contains(lost)) continue;
    TellPods(*change.after->ledger.at(uid), Severity::kWarning, "CPUsUnavailable",
             DescribeStranding(lost));
  }
}

void Announcer::AnnounceGrant(const state::Claim& claim) {
  metrics_.Granted(claim.cpus().size());
  for (const state::Grant& grant : claim.grants) {
    const allocator::Holding& holding = grant.holding;
    if (holding.preferred.empty() || holding.preferred.Contains(holding.cpus)) continue;
    TellPods(claim, Severity::kWarning, "CPUsNotAligned",
             absl::StrFormat("got CPUs %s for request %s, though its other devices are next to "
                             "CPUs %s; to insist, add a matchAttribute constraint on "
                             "resource.kubernetes.io/numaNode",
                             holding.cpus.ToString(), grant.request, holding.preferred.ToString()));
  }
}

void Announcer::ShowStatus(const state::ObjectRef& claim) {
  outbox_.Post(absl::StrFormat("the status of claim %s (%s)", claim.ToString(), claim.uid),
               [this, uid = claim.uid] {
                 const std::shared_ptr<const state::Snapshot> now = keeper_.snapshot();
                 const auto current = now->ledger.find(uid);
                 if (current == now->ledger.end()) return absl::OkStatus();
                 return claims::WriteStatus(client_, now->layout->machine, *current->second);
               });
}

void Announcer::TellPods(const state::Claim& claim, Severity severity, const char* reason,
                         const std::string& news) {
  const std::string message = absl::StrFormat("claim %s %s", claim.ref.ToString(), news);
  spdlog::log(severity == Severity::kNormal ? spdlog::level::info : spdlog::level::warn, "{}",
              message);
  for (const state::ObjectRef& pod : claim.pods) Tell({pod, severity, reason, message});
}

void Announcer::Tell(claims::PodEvent event) {
  // The number keeps Events apart, and in order.
  std::string description = absl::StrFormat("event %08d (%s) for pod %s", ++event_count_,
                                            event.reason, event.pod.ToString());
  outbox_.Post(std::move(description), [this, event = std::move(event)] {
    return claims::PostEvent(client_, node_name_, event);
  });
}

}  // namespace dra_cpu::daemon
