#include "driver/pinning/holdings.h"

#include <algorithm>

namespace dra_cpu::pinning {
namespace {

bool IsReservedFor(const state::Claim& claim, const state::ObjectRef& pod) {
  return !pod.uid.empty() &&
         std::ranges::find(claim.pods, pod.uid, &state::ObjectRef::uid) != claim.pods.end();
}

}  // namespace

CpuSet CpusOf(const Held& held) {
  CpuSet cpus;
  for (const HeldGrant& one : held) cpus |= one.grant->holding.cpus;
  return cpus;
}

GrantIndex::GrantIndex(const state::Ledger& ledger) : ledger_(ledger) {
  for (const auto& [uid, claim] : ledger) {
    by_name_.emplace(claim->ref.name, claim.get());
    for (const state::Grant& grant : claim->grants) {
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
    const state::Claim& claim = *named->second;
    if (!claim.adopted || !IsReservedFor(claim, container.pod)) continue;
    for (const state::Grant& grant : claim.grants) add({&claim, &grant});
  }
  return held;
}

Held GrantIndex::PromisedTo(const state::Pod& pod, const state::PodContainer& container) const {
  Held promised;
  for (const state::ClaimUse& use : container.claims) {
    for (auto [match, end] = by_name_.equal_range(use.claim); match != end; ++match) {
      const state::Claim* claim = match->second;
      if (claim->ref.name_space != pod.ref.name_space) continue;
      for (const state::Grant& grant : claim->grants) {
        if (use.request.empty() || use.request == grant.top_level_request()) {
          promised.push_back({claim, &grant});
        }
      }
    }
  }
  return promised;
}

}  // namespace dra_cpu::pinning
