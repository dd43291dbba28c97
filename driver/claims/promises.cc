#include "driver/claims/promises.h"

#include <set>

#include "driver/base/status.h"
#include "driver/claims/allocation.h"

namespace dra_cpu::claims {

state::Promised Promises::Outstanding(const state::Pods& pods, const state::Ledger& ledger,
                                      const state::ObjectRef& except) {
  std::set<std::string> settled = {except.ToString()};
  for (const auto& [uid, claim] : ledger) settled.insert(claim->ref.ToString());
  std::map<Key, state::ObjectRef> waiting;
  for (const auto& [uid, pod] : pods) {
    if (!pod->pending || pod->grace_ends) continue;
    for (const auto& [name, container] : pod->containers) {
      for (const state::ClaimUse& use : container.claims) {
        const state::ObjectRef claim{pod->ref.name_space, use.claim};
        if (!use.claim.empty() && !settled.contains(claim.ToString())) {
          waiting[{uid, use.claim}] = claim;
        }
      }
    }
  }

  std::map<Key, state::Promised> known;
  {
    const MutexLock lock(mutex_);
    std::erase_if(known_, [&](const auto& entry) { return !waiting.contains(entry.first); });
    known = known_;
  }
  for (const auto& [key, claim] : waiting) {
    if (known.contains(key)) continue;
    absl::StatusOr<state::Promised> read = Read(claim);
    if (!read.ok()) break;
    const MutexLock lock(mutex_);
    known_[key] = known[key] = *std::move(read);
  }
  state::Promised promised;
  for (auto& [key, one] : known) promised.merge(one);
  return promised;
}

// A claim that is gone, or that Prepare will refuse, is promised nothing.
absl::StatusOr<state::Promised> Promises::Read(const state::ObjectRef& claim) {
  const absl::StatusOr<Json> object = client_.Get(PathOf(claim));
  if (absl::IsNotFound(object.status())) return state::Promised();
  RETURN_IF_ERROR(object.status());
  const absl::StatusOr<ParsedClaim> parsed = ParseClaim(*object, node_name_);
  if (!parsed.ok()) return state::Promised();
  return state::Promised{{parsed->allocation.claim.ref.uid, parsed->allocation.requests}};
}

}  // namespace dra_cpu::claims
