#include "driver/runtime/holdings.h"

#include <algorithm>
#include <utility>

namespace dra_cpu::runtime {
namespace {

// The same after a move, and different once the claim has been prepared anew.
std::string GrantKey(const state::Grant& grant) { return grant.request + " " + grant.token; }

bool IsReservedFor(const state::Claim& claim, const state::ObjectRef& pod) {
  return !pod.uid.empty() &&
         std::ranges::find(claim.pods, pod.uid, &state::ObjectRef::uid) != claim.pods.end();
}

}  // namespace

CpuSet Holdings::Use::Taken() const {
  CpuSet cpus;
  for (const state::Grant& grant : claim->grants) {
    if (holders > 0 || served.empty() || !served.contains(GrantKey(grant))) {
      cpus |= grant.holding.cpus;
    }
  }
  return cpus;
}

void Holdings::Reset(const state::Ledger& ledger) {
  auto before = std::exchange(by_uid_, {});
  by_token_.clear();
  taken_ = {};
  in_use_ = {};
  overlapping_ = false;
  CpuSet held;
  for (const auto& [uid, claim] : ledger) {
    Use& use = by_uid_[claim->ref.uid];
    use.claim = claim.get();
    if (const auto known = before.find(uid); known != before.end()) {
      use.served = std::move(known->second.served);
    }
    Include(use);
    for (const state::Grant& grant : claim->grants) {
      overlapping_ |= held.Intersects(grant.holding.cpus);
      held |= grant.holding.cpus;
      if (!grant.token.empty()) by_token_.emplace(grant.token, HeldGrant{claim.get(), &grant});
    }
  }
}

Held Holdings::Find(const Container& container) const {
  Held held;
  const auto add = [&](const HeldGrant& candidate) {
    if (candidate.claim->ref.name_space == container.pod.ref.name_space &&
        std::ranges::find(held, candidate) == held.end()) {
      held.push_back(candidate);
    }
  };
  for (const std::string& token : container.tokens) {
    for (auto [match, end] = by_token_.equal_range(token); match != end; ++match)
      add(match->second);
  }
  for (const std::string& uid : container.named_claim_uids) {
    const auto use = by_uid_.find(uid);
    if (use == by_uid_.end()) continue;
    const state::Claim& claim = *use->second.claim;
    if (!claim.adopted || !IsReservedFor(claim, container.pod.ref)) continue;
    for (const state::Grant& grant : claim.grants) add({&claim, &grant});
  }
  return held;
}

void Holdings::Hold(const Held& held) {
  for (const HeldGrant& one : held) CountHolder(one, 1);
}

void Holdings::Release(const Held& held) {
  for (const HeldGrant& one : held) CountHolder(one, -1);
}

void Holdings::CountHolder(const HeldGrant& held, int change) {
  Use& use = by_uid_.at(held.claim->ref.uid);
  const CpuSet cpus = use.claim->cpus();
  taken_ -= cpus;
  in_use_ -= cpus;
  use.holders += change;
  use.served.insert(GrantKey(*held.grant));
  Include(use);
  if (!overlapping_) return;
  for (const auto& [uid, other] : by_uid_) Include(other);
}

void Holdings::Include(const Use& use) {
  const CpuSet taken = use.Taken();
  taken_ |= taken;
  if (use.holders > 0) in_use_ |= taken;
}

}  // namespace dra_cpu::runtime
