#include "driver/claims/change_events.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "driver/state/shortfalls.h"

namespace dra_cpu::claims {
namespace {

std::vector<state::ObjectRef> UsersOf(const state::Claim& claim, const state::Pods& pods) {
  std::vector<state::ObjectRef> users = claim.pods;
  for (const auto& [uid, pod] : pods) {
    if (!pod->finished && pod->Names(claim) &&
        std::ranges::count(users, uid, &state::ObjectRef::uid) == 0) {
      users.push_back(pod->ref);
    }
  }
  return users;
}

}  // namespace

std::vector<const state::Claim*> NewGrants(const state::Change& change) {
  std::vector<const state::Claim*> granted;
  if (change.before.layout == nullptr) return granted;  // The ledger has only been opened.
  for (const auto& [uid, claim] : change.after->ledger) {
    if (!change.before.ledger.contains(uid)) granted.push_back(claim.get());
  }
  return granted;
}

std::vector<PodEvent> EventsOf(const state::Change& change, const state::Pods& pods) {
  const state::Layout& layout = *change.after->layout;
  std::vector<PodEvent> events;
  const auto tell = [&](const state::Claim& claim, Severity severity, const char* reason,
                        const std::string& news) {
    for (const state::ObjectRef& pod : UsersOf(claim, pods)) {
      events.push_back(
          {pod, severity, reason, absl::StrFormat("claim %s %s", claim.ref.ToString(), news)});
    }
  };
  const auto tell_if_misaligned = [&](const state::Claim& claim) {
    const std::string warning = MisalignmentWarning(layout, claim);
    if (!warning.empty()) tell(claim, Severity::kWarning, "CPUsNotAligned", warning);
  };
  for (const state::Claim* claim : NewGrants(change)) {
    if (const std::string cost = PoolCostWarning(*change.after, *claim); !cost.empty()) {
      for (const state::ObjectRef& pod : claim->pods) {
        events.push_back({pod, Severity::kWarning, "CPUsTakenFromPool", cost});
      }
    }
    tell_if_misaligned(*claim);
  }
  for (const auto& [claim, from] : change.moved) {
    tell(*claim, Severity::kNormal, "CPUsMoved",
         absl::StrFormat("moved from CPUs %s to %s %s", from.ToString(), claim->cpus().ToString(),
                         change.cause));
    tell_if_misaligned(*claim);
    const std::string uneven = UnevenSpreadWarning(layout, *claim);
    if (!uneven.empty()) tell(*claim, Severity::kWarning, "CPUsNotSpread", uneven);
  }
  for (const auto& [uid, lost] : change.after->stranded) {
    const auto old = change.before.stranded.find(uid);
    if (old != change.before.stranded.end() && old->second.Contains(lost)) continue;
    const state::Claim& claim = *change.after->ledger.at(uid);
    tell(claim, Severity::kWarning, "CPUsUnavailable", StrandingWarning(layout, claim, lost));
  }
  if (change.after->layout != change.before.layout) {
    for (const auto& [uid, warning] : MemoryWarnings(*change.after)) {
      tell(*change.after->ledger.at(uid), Severity::kWarning, "CPUMemoryUnavailable", warning);
    }
  }
  return events;
}

}  // namespace dra_cpu::claims
