#include "driver/plan/holdings.h"

#include <algorithm>
#include <set>

#include "driver/ledger/automatic.h"

namespace dra_cpu::plan {
namespace {

bool IsReservedFor(const model::Claim& claim, const model::ObjectRef& pod) {
  return !pod.uid.empty() &&
         std::ranges::find(claim.pods, pod.uid, &model::ObjectRef::uid) != claim.pods.end();
}

}  // namespace

CpuSet CpusOf(const Held& held) {
  CpuSet cpus;
  for (const HeldGrant& one : held) cpus |= one.grant->holding.cpus;
  return cpus;
}

GrantIndex::GrantIndex(const model::Ledger& ledger) : ledger_(ledger) {
  for (const auto& [uid, claim] : ledger) {
    if (claim->automatic()) continue;
    by_name_.emplace(claim->ref.name, claim.get());
    for (const model::Grant& grant : claim->grants) {
      if (!grant.token.empty()) by_token_.emplace(grant.token, HeldGrant{claim.get(), &grant});
    }
  }
}

Held GrantIndex::HeldBy(const Container& container) const {
  Held held;
  const auto add = [&](const HeldGrant& candidate) {
    if (candidate.claim->ref.name_space == container.pod.name_space &&
        std::ranges::find(held, candidate) == held.end()) {
      held.push_back(candidate);
    }
  };
  for (const std::string& token : container.tokens) {
    for (auto [match, end] = by_token_.equal_range(token); match != end; ++match) {
      add(match->second);
    }
  }
  for (const std::string& uid : container.named_claim_uids) {
    const auto named = ledger_.find(uid);
    if (named == ledger_.end()) continue;
    const model::Claim& claim = *named->second;
    if (!claim.adopted || !IsReservedFor(claim, container.pod)) continue;
    for (const model::Grant& grant : claim.grants) add({&claim, &grant});
  }
  return held;
}

Held GrantIndex::AutomaticOf(const model::ObjectRef& pod, const std::string& container,
                             const model::Pod* spec) const {
  const auto spec_of = [&](const std::string& name) {
    return spec != nullptr && spec->containers.contains(name) ? &spec->containers.at(name)
                                                              : nullptr;
  };
  const model::PodContainer* own = spec_of(container);
  const bool borrows = own != nullptr && own->runs_first;
  Held held;
  for (const auto& [name, claim] : ledger::AutoClaimsOf(ledger_, pod)) {
    const model::PodContainer* other = spec_of(name);
    if (borrows ? other != nullptr && BorrowsFrom(*own, *other) : name == container) {
      held.push_back({claim.get(), &claim->grants.front()});
    }
  }
  const int needed = borrows ? model::WholeCpus(own->request_millis) : 1;
  return needed > 0 && CpusOf(held).size() >= needed ? held : Held();
}

Held GrantIndex::PromisedTo(const model::Pod& pod, const model::PodContainer& container) const {
  Held promised;
  for (const model::ClaimUse& use : container.claims) {
    for (auto [match, end] = by_name_.equal_range(use.claim); match != end; ++match) {
      const model::Claim* claim = match->second;
      if (claim->ref.name_space != pod.ref.name_space) continue;
      for (const model::Grant& grant : claim->grants) {
        if (use.request.empty() || use.request == grant.top_level_request()) {
          promised.push_back({claim, &grant});
        }
      }
    }
  }
  return promised;
}

std::vector<std::string> ClaimUidsOf(const Held& held) {
  std::set<std::string> uids;
  for (const HeldGrant& one : held) uids.insert(one.claim->ref.uid);
  return {uids.begin(), uids.end()};
}

}  // namespace dra_cpu::plan
