#include "driver/ledger/findings.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "driver/ledger/memory_room.h"

namespace dra_cpu::ledger {
namespace {

using allocator::Holding;
using allocator::Neighbourhood;
using model::Finding;
using model::Reason;
using model::Severity;

CpuSet GrantableIn(const Layout& layout, const allocator::GroupId& id) {
  const auto& groups = layout.allocator.groups();
  const auto group = std::ranges::find(groups, id, &allocator::Group::id);
  return group == groups.end() ? CpuSet() : group->grantable;
}

// The most by which rounding to whole cores or caches can change a holding's share of one place.
int StrideOf(const Layout& layout, const Holding& holding) {
  if (holding.cache == allocator::Cache::kWhole) {
    return std::ranges::max(layout.machine.l3_groups, {}, &CpuSet::size).size();
  }
  return holding.cores == allocator::Cores::kWhole ? ThreadsPerCore(layout.machine)
                                                   : layout.allocator.step();
}

// The CPUs next to those devices that have none of the claim's, or clearly less than their share.
CpuSet UnderservedDevices(const Layout& layout, const model::Claim& claim, const Holding& holding) {
  const CpuSet claimed = claim.cpus();
  if (holding.divided.empty())
    return holding.preferred.Intersects(claimed) ? CpuSet() : holding.preferred;
  const CpuSet reach = GrantableIn(layout, holding.group);
  int devices = 0;
  for (const Neighbourhood& near : holding.divided)
    devices += near.cpus.Intersects(reach) ? near.devices : 0;
  CpuSet underserved;
  for (const Neighbourhood& near : holding.divided) {
    const int share =
        near.cpus.Intersects(reach) ? holding.cpus.size() * near.devices / devices : 0;
    const int has = near.cpus.CountCommon(claimed);
    // Dealing serves every device before any gets more, which can cost a large share one stride
    // each.
    const int slack = StrideOf(layout, holding) * (static_cast<int>(holding.divided.size()) - 1);
    if (has == 0 || has + slack < share || 2 * has < share) underserved |= near.cpus;
  }
  return underserved;
}

// `news` completes "claim NAME ...".
Finding About(const model::Claim& claim, Reason reason, Severity severity, const std::string& news,
              std::string fix) {
  return {.reason = reason,
          .severity = severity,
          .claims = {claim.ref.uid},
          .cause = absl::StrFormat("claim %s %s", claim.ref.ToString(), news),
          .fix = std::move(fix)};
}

Finding Stranding(const Layout& layout, const model::Claim& claim, const CpuSet& lost) {
  std::string fault = "are offline or can no longer be granted";
  for (const model::Grant& grant : claim.grants) {
    const allocator::Unmet unmet = layout.allocator.FindUnmet(grant.holding);
    if (!unmet.cpus.empty() &&
        GrantableIn(layout, grant.holding.group).Contains(grant.holding.cpus)) {
      fault = absl::StrFormat("are no longer the %s that it asked for", unmet.asked);
    }
  }
  return About(
      claim, Reason::kUnavailable, Severity::kWarning,
      absl::StrFormat("holds CPUs %s, which %s, and it cannot be moved", lost.ToString(), fault),
      "recreate its pod");
}

}  // namespace

std::optional<model::Finding> FindMisalignment(const Layout& layout, const model::Claim& claim) {
  std::vector<std::string> misaligned;
  CpuSet near;
  for (const model::Grant& grant : claim.grants) {
    const Holding& holding = grant.holding;
    if (holding.preferred.empty()) continue;
    const bool may_be_anywhere =
        holding.spread == allocator::Spread::kNuma && holding.divided.empty();
    const CpuSet missed = may_be_anywhere || holding.preferred.Contains(holding.cpus)
                              ? UnderservedDevices(layout, claim, holding)
                              : holding.preferred;
    if (missed.empty()) continue;
    misaligned.push_back(
        absl::StrFormat("CPUs %s for request %s", holding.cpus.ToString(), grant.request));
    near |= missed;
  }
  if (misaligned.empty()) return std::nullopt;
  const bool moved = claim.generation > 1;
  return About(
      claim, Reason::kNotAligned, Severity::kAdvice,
      absl::StrFormat("%s %s, though its devices or memory are next to CPUs %s",
                      moved ? "was moved and now has" : "got", absl::StrJoin(misaligned, " and "),
                      near.ToString()),
      absl::StrFormat("%sto insist, %s", moved ? "to stay in place, set `movable: false`; " : "",
                      claim.automatic()
                          ? "give the pod a claim of its own, with a constraint"
                          : "add a matchAttribute constraint on resource.kubernetes.io/numaNode"));
}

std::optional<model::Finding> FindUnevenSpread(const Layout& layout, const model::Claim& claim) {
  for (const model::Grant& grant : claim.grants) {
    const Holding& holding = grant.holding;
    if (holding.spread == allocator::Spread::kNone || !holding.divided.empty()) continue;
    const CpuSet reach = GrantableIn(layout, holding.group);
    std::vector<int> counts;
    for (const NumaNode& node : layout.machine.numa_nodes) {
      if (node.cpus.Intersects(reach)) counts.push_back(node.cpus.CountCommon(holding.cpus));
    }
    if (counts.empty() ||
        std::ranges::max(counts) - std::ranges::min(counts) <= StrideOf(layout, holding))
      continue;
    return About(claim, Reason::kNotSpread, Severity::kAdvice,
                 absl::StrFormat("was moved, and request %s now has %s CPUs on its NUMA nodes",
                                 grant.request, absl::StrJoin(counts, "+")),
                 "to keep an even spread, set `movable: false`");
  }
  return std::nullopt;
}

std::optional<model::Finding> FindPoolCost(const Snapshot& snapshot, const model::Claim& claim) {
  const Layout& layout = *snapshot.layout;
  const CpuSet own = claim.cpus();
  const CpuSet held = model::HeldCpus(snapshot.ledger) | own;
  const CpuSet taken = own & layout.shareable;
  const CpuSet pool = (layout.shareable - held) | layout.floor;
  const CpuSet isolated = layout.machine.isolated & layout.allocator.groups().front().grantable;
  const CpuSet idle = isolated - held;
  if (taken.empty() || idle.size() + own.CountCommon(isolated) <= pool.size()) return std::nullopt;
  return About(
      claim, Reason::kTakenFromPool, Severity::kAdvice,
      absl::StrFormat("took CPUs %s from the shared pool, which leaves containers without a claim "
                      "only CPUs %s, since they cannot use isolated CPUs (%d idle)",
                      taken.ToString(), pool.ToString(), idle.size()),
      absl::StrFormat("%sisolate fewer with isolcpus, or keep more for the pool with sharedCPUs",
                      idle.size() >= taken.size() ? "ask for `isolated: prefer`, " : ""));
}

model::Findings FindLosses(const Snapshot& snapshot) {
  const Layout& layout = *snapshot.layout;
  model::Findings findings;
  for (const auto& [uid, lost] : snapshot.stranded) {
    findings.push_back(Stranding(layout, *snapshot.ledger.at(uid), lost));
  }
  std::map<int, model::Memory> shortages;
  for (const auto& [uid, claim] : snapshot.ledger) {
    for (const model::Grant& grant : claim->grants) {
      if (grant.memory.empty()) continue;
      const int node = grant.holding.group.id;
      const auto [shortage, is_new] = shortages.try_emplace(node);
      if (is_new) {
        shortage->second =
            MemoryShortage(layout.machine, layout.config, node, HeldMemory(snapshot.ledger, node));
      }
      if (grant.memory - shortage->second == grant.memory) continue;
      findings.push_back(
          About(*claim, Reason::kMemoryUnavailable, Severity::kWarning,
                absl::StrFormat("holds %s on NUMA node %d, which now lacks %s for its claims",
                                grant.memory.ToString(), node, shortage->second.ToString()),
                "add that, or recreate the pod"));
      break;
    }
  }
  return findings;
}

}  // namespace dra_cpu::ledger
