#include "driver/ledger/automatic.h"

#include <algorithm>
#include <utility>

#include "driver/base/status.h"

namespace dra_cpu::ledger {
namespace {

using allocator::Group;
using allocator::Request;
using model::WholeNodesOf;

void PutClaim(model::Claim claim, Snapshot& snapshot) {
  const std::string uid = claim.ref.uid;
  snapshot.ledger[uid] = std::make_shared<const model::Claim>(std::move(claim));
}

// The NUMA nodes that the pod has CPUs on, or else those that it would get as one request.
CpuSet HomeOf(const Snapshot& now, const PodAllocation& wanted) {
  CpuSet cpus;
  for (const auto& [name, claim] : AutoClaimsOf(now.ledger, wanted.pod)) cpus |= claim->cpus();
  if (cpus.empty() && !wanted.fresh.empty()) {
    Allocation all{.requests = {wanted.fresh.front().requests.front()},
                   .promised = wanted.promised};
    Request& request = all.requests.front();
    request.group = {};
    request.cpu_count = 0;
    request.divided.clear();
    for (const Allocation& one : wanted.fresh) {
      request.cpu_count += one.requests.front().cpu_count;
      request.preferred |= one.requests.front().preferred;
    }
    if (const auto plan = PlaceBesidePromised(now, all); plan.ok()) cpus = plan->grants.front();
  }
  return WholeNodesOf(now.layout->machine, cpus);
}

// Grants one request in the narrowest group that has room, trying first those with most of its
// preferred CPUs. The group must have all of `within`. Returns the claim, which it has added.
absl::StatusOr<model::Claim> GrantAnywhere(Allocation allocation, const CpuSet& within,
                                           Transition& transition) {
  Request& request = allocation.requests.front();
  std::vector<Group> groups = transition.next.layout->allocator.groups();
  std::erase_if(groups, [&](const Group& group) {
    return group.id.level > request.group.level || !group.cpus.Contains(within);
  });
  std::ranges::stable_sort(groups, std::greater(), [&](const Group& group) {
    return std::pair(group.id.level, group.cpus.CountCommon(request.preferred));
  });
  absl::Status refusal = absl::ResourceExhaustedError("some of its CPUs are offline");
  for (const Group& group : groups) {
    request.group = group.id;
    absl::StatusOr<Transition> granted = PlanGrant(transition.next, allocation);
    refusal = granted.status();
    if (!granted.ok()) continue;
    transition.next = std::move(granted->next);
    std::ranges::move(granted->moved, std::back_inserter(transition.moved));
    return *transition.next.ledger.at(allocation.claim.ref.uid);
  }
  return refusal;
}

absl::Status GrantFresh(Allocation allocation, const CpuSet& home, Transition& transition) {
  Request& request = allocation.requests.front();
  const CpuSet near = request.preferred;
  if (near.empty()) {
    request.preferred = home;
  } else if (request.divided.empty() && near.Intersects(home)) {
    request.preferred &= home;
  }
  ASSIGN_OR_RETURN(model::Claim claim, GrantAnywhere(std::move(allocation), {}, transition));
  claim.grants.front().holding.preferred = near;  // Only a miss of these is worth a Warning.
  PutClaim(std::move(claim), transition.next);
  return absl::OkStatus();
}

absl::Status Grow(const model::Claim& claim, int more, const Promised& promised,
                  Transition& transition) {
  Request request = RequestOf(claim.grants.front().holding);
  request.cpu_count = more;
  request.preferred = WholeNodesOf(transition.next.layout->machine, claim.cpus());
  request.divided.clear();
  Allocation growth{.claim = claim, .requests = {request}, .promised = promised};
  growth.claim.ref.uid += "-growth";

  Transition grown = transition;
  model::Claim fixed = claim;  // Its own CPUs do not make way for the new ones.
  fixed.grants.front().holding.movable = false;
  PutClaim(fixed, grown.next);
  ASSIGN_OR_RETURN(const model::Claim added, GrantAnywhere(growth, claim.cpus(), grown));
  grown.next.ledger.erase(added.ref.uid);
  model::Claim merged = claim;
  merged.grants.front().holding.cpus |= added.cpus();
  merged.grants.front().holding.group = added.grants.front().holding.group;
  PutClaim(std::move(merged), grown.next);
  transition = std::move(grown);
  return absl::OkStatus();
}

// It keeps the CPUs that it would be given on a machine that had no others.
absl::Status Shrink(model::Claim claim, int size, Snapshot& next) {
  allocator::Holding& holding = claim.grants.front().holding;
  Request request = RequestOf(holding);
  request.cpu_count = size;
  const allocator::Allocator own(next.layout->machine, holding.cpus & next.layout->machine.online,
                                 allocator::Unit::kCpu);
  ASSIGN_OR_RETURN(const allocator::Plan plan, own.Place({}, {&request, 1}));
  holding.cpus = plan.grants.front();
  PutClaim(std::move(claim), next);
  return absl::OkStatus();
}

}  // namespace

AutoClaims AutoClaimsOf(const model::Ledger& ledger, const model::ObjectRef& pod) {
  AutoClaims claims;
  for (auto entry = ledger.lower_bound(pod.uid + "-");
       entry != ledger.end() && model::IsAutoClaimOf(pod, entry->first); ++entry) {
    const model::Claim& claim = *entry->second;
    if (claim.automatic() && claim.pods.front().uid == pod.uid) {
      claims[claim.container] = entry->second;
    }
  }
  return claims;
}

Transition PlanAutoClaims(const Snapshot& now, const PodAllocation& wanted, Refusals& refusals) {
  Transition transition{.next = now, .cause = "to make room for another claim"};
  Snapshot& next = transition.next;
  const auto note = [&](const std::string& container, const absl::Status& status) {
    if (!status.ok()) refusals[container] = status;
  };
  for (const Allocation& fresh : wanted.fresh) next.ledger.erase(fresh.claim.ref.uid);
  for (const auto& [name, claim] : AutoClaimsOf(next.ledger, wanted.pod)) {
    if (!wanted.sizes.contains(name)) {
      next.ledger.erase(claim->ref.uid);
    } else if (claim->tentative && !wanted.tentative) {
      model::Claim kept = *claim;
      kept.tentative = false;
      PutClaim(std::move(kept), next);
    }
  }
  // One container's gain may be another's loss.
  for (const bool growing : {false, true}) {
    for (const auto& [name, size] : wanted.sizes) {
      const AutoClaims had = AutoClaimsOf(next.ledger, wanted.pod);
      if (!had.contains(name) || !had.at(name)->newer_entry.empty()) continue;
      const model::Claim& claim = *had.at(name);
      const int more = size - claim.cpus().size();
      if (more < 0 && !growing) note(name, Shrink(claim, size, next));
      if (more > 0 && growing) note(name, Grow(claim, more, wanted.promised, transition));
    }
  }
  const CpuSet home = HomeOf(next, wanted);
  for (Allocation fresh : wanted.fresh) {
    fresh.claim.tentative = wanted.tentative;
    fresh.promised = wanted.promised;
    note(fresh.claim.container, GrantFresh(fresh, home, transition));
  }
  std::erase_if(next.stranded, [&](const auto& entry) {
    const auto claim = next.ledger.find(entry.first);
    return claim == next.ledger.end() || !claim->second->cpus().Intersects(entry.second);
  });
  return transition;
}

void AdoptPinned(const Layout& layout, const model::Claim& claim, model::Ledger& ledger) {
  const CpuSet free = layout.machine.online - layout.reserved - model::HeldCpus(ledger);
  if (!free.Contains(claim.cpus()) || claim.cpus().Contains(free & layout.shareable)) return;
  ledger.try_emplace(claim.ref.uid, std::make_shared<const model::Claim>(claim));
}

}  // namespace dra_cpu::ledger
