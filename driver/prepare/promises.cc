#include "driver/prepare/promises.h"

#include <set>

#include "driver/api/claim_object.h"
#include "driver/base/status.h"
#include "driver/prepare/allocation.h"

namespace dra_cpu::prepare {

ledger::Promised Promises::Outstanding(const model::Pods& pods, const model::Ledger& ledger,
                                       const model::ObjectRef& except) {
  std::set<std::string> settled = {except.ToString()};
  for (const auto& [uid, claim] : ledger) {
    if (!claim->automatic()) settled.insert(claim->ref.ToString());
  }
  std::map<Key, model::ObjectRef> waiting;
  for (const auto& [uid, pod] : pods) {
    if (!pod->pending || pod->grace_ends) continue;
    for (const auto& [name, container] : pod->containers) {
      for (const model::ClaimUse& use : container.claims) {
        const model::ObjectRef claim{pod->ref.name_space, use.claim};
        if (!use.claim.empty() && !settled.contains(claim.ToString())) {
          waiting[{uid, use.claim}] = claim;
        }
      }
    }
  }

  std::map<Key, ledger::Promised> known;
  {
    const MutexLock lock(mutex_);
    std::erase_if(known_, [&](const auto& entry) { return !waiting.contains(entry.first); });
    known = known_;
  }
  for (const auto& [key, claim] : waiting) {
    if (known.contains(key)) continue;
    absl::StatusOr<ledger::Promised> read = Read(claim);
    if (!read.ok()) break;
    const MutexLock lock(mutex_);
    known_[key] = known[key] = *std::move(read);
  }
  ledger::Promised promised;
  for (auto& [key, one] : known) promised.merge(one);
  return promised;
}

// A claim that is gone, or that Prepare will refuse, is promised nothing.
absl::StatusOr<ledger::Promised> Promises::Read(const model::ObjectRef& claim) {
  const absl::StatusOr<Json> object = client_.Get(api::PathOf(claim));
  if (absl::IsNotFound(object.status())) return ledger::Promised();
  RETURN_IF_ERROR(object.status());
  const absl::StatusOr<ParsedClaim> parsed = ParseClaim(*object, node_name_);
  if (!parsed.ok()) return ledger::Promised();
  return ledger::Promised{{parsed->allocation.claim.ref.uid, parsed->allocation.requests}};
}

}  // namespace dra_cpu::prepare
