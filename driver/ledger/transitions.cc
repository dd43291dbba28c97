#include "driver/ledger/transitions.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <span>

#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "driver/base/status.h"
#include "driver/ledger/memory_room.h"
#include "driver/ledger/shared_part.h"

namespace dra_cpu::ledger {
namespace {

constexpr size_t kMaxHoldersNamed = 8;

// Where an entry of Holdings() came from.
struct Origin {
  const model::Claim* claim;
  size_t grant;
};

std::vector<Origin> Origins(const model::Ledger& ledger) {
  std::vector<Origin> origins;
  for (const auto& [uid, claim] : ledger) {
    for (size_t i = 0; i < claim->grants.size(); ++i) origins.push_back({claim.get(), i});
  }
  return origins;
}

std::vector<Moved> ApplyMoves(std::span<const allocator::Move> moves, model::Ledger& ledger) {
  if (moves.empty()) return {};
  const std::vector<Origin> origins = Origins(ledger);
  std::map<std::string, model::Claim> copies;
  for (const allocator::Move& move : moves) {
    const Origin& origin = origins[move.holding];
    model::Claim& copy = copies.try_emplace(origin.claim->ref.uid, *origin.claim).first->second;
    copy.grants[origin.grant].holding.cpus = move.cpus;
  }
  std::vector<Moved> moved;
  for (auto& [uid, copy] : copies) {
    ++copy.generation;
    moved.push_back({std::make_shared<const model::Claim>(std::move(copy)), ledger[uid]->cpus()});
    ledger[uid] = moved.back().claim;
  }
  return moved;
}

std::string DescribeHolders(const Snapshot& now, std::span<const allocator::Request> requests) {
  CpuSet contested;
  for (const allocator::Request& request : requests) {
    for (const allocator::Group& group : now.layout->allocator.groups()) {
      if (group.id == request.group) contested |= request.exact.value_or(group.cpus);
    }
  }
  std::vector<std::string> holders;
  for (const auto& [uid, claim] : now.ledger) {
    const CpuSet cpus = claim->cpus() & contested;
    if (cpus.empty()) continue;
    const std::string pod = claim->pods.empty() ? "" : " of pod " + claim->pods.front().name;
    holders.push_back(
        absl::StrFormat("claim %s%s holds %s", claim->ref.ToString(), pod, cpus.ToString()));
  }
  if (holders.size() > kMaxHoldersNamed) {
    const size_t more = holders.size() - kMaxHoldersNamed;
    holders.resize(kMaxHoldersNamed);
    holders.push_back(absl::StrFormat("and %d more", more));
  }
  return absl::StrJoin(holders, ", ");
}

// The CPUs of a holding that its group cannot grant; all of them if the fault lies elsewhere.
CpuSet LostCpus(const Layout& layout, const allocator::Holding& holding) {
  const auto& groups = layout.allocator.groups();
  const auto group = std::ranges::find(groups, holding.group, &allocator::Group::id);
  if (group == groups.end() || group->grantable.Contains(holding.cpus)) return holding.cpus;
  return holding.cpus - group->grantable;
}

absl::Status CheckCovered(const model::Ledger& ledger, const Allocation& allocation) {
  if (!allocation.cover_millis) return absl::OkStatus();
  int64_t claimed = 0;
  for (const allocator::Request& request : allocation.requests) claimed += request.cpu_count;
  const std::vector<model::ObjectRef>& pods = allocation.claim.pods;
  for (const auto& [uid, other] : ledger) {
    if (std::ranges::find_first_of(other->pods, pods) != other->pods.end()) {
      claimed += other->cpus().size();
    }
  }
  if (claimed * 1000 <= *allocation.cover_millis) return absl::OkStatus();
  return Invalid(
      "its pod requests %dm of CPU but claims %d exclusive CPUs, and this node has "
      "`uncoveredClaims: refuse`; request at least %d CPUs",
      *allocation.cover_millis, claimed, claimed);
}

absl::Status LayOut(const Machine& machine, const Config& config, const CpuSet& off_limits,
                    Snapshot& next) {
  ASSIGN_OR_RETURN(next.layout,
                   MakeLayout(machine, config, ClaimedCpus(machine, config, next.ledger),
                              off_limits, model::SharedParts(next.ledger)));
  return absl::OkStatus();
}

// Makes the floor follow the ledger's shared parts.
absl::Status FitFloor(Snapshot& next) {
  const std::shared_ptr<const Layout> old = next.layout;
  if (old->floor == (old->fixed_floor | model::SharedParts(next.ledger))) return absl::OkStatus();
  return LayOut(old->machine, old->config, old->off_limits, next);
}

absl::Status GrantSharedParts(const Allocation& allocation, Snapshot& next) {
  std::shared_ptr<const model::Claim>& entry = next.ledger.at(allocation.claim.ref.uid);
  for (size_t i = 0; i < entry->grants.size(); ++i) {
    if (entry->grants[i].shared_part.millis == 0) continue;
    model::Claim claim = *entry;
    model::SharedPart& part = claim.grants[i].shared_part;
    part.cpus =
        ChooseSharedPart(next, allocation.promised, claim.grants[i].holding.cpus, part.millis);
    entry = std::make_shared<const model::Claim>(std::move(claim));
    RETURN_IF_ERROR(FitFloor(next));
  }
  return FitFloor(next);  // The claim may have had others before.
}

std::string RandomToken() {
  std::array<char, 16> bytes{};
  // This cannot fail on any kernel that runs Kubernetes, and a guessable token must never be used.
  if (getentropy(bytes.data(), bytes.size()) != 0) std::abort();
  return absl::BytesToHexString({bytes.data(), bytes.size()});
}

}  // namespace

bool IsPreparedAs(const model::Claim& prepared, const Allocation& allocation) {
  if (prepared.adopted) return true;
  if (!prepared.newer_entry.empty()) {
    // A newer release may count or divide CPUs in its own way, but it keeps each result's identity.
    return std::ranges::all_of(allocation.claim.grants, [&](const model::Grant& wanted) {
      return std::ranges::any_of(prepared.grants, [&](const model::Grant& had) {
        return had.request == wanted.request && had.share_id == wanted.share_id;
      });
    });
  }
  if (prepared.grants.size() != allocation.requests.size()) return false;
  for (size_t i = 0; i < prepared.grants.size(); ++i) {
    const model::Grant& had = prepared.grants[i];
    const model::Grant& wanted = allocation.claim.grants[i];
    if (had.request != wanted.request || had.share_id != wanted.share_id ||
        had.holding.group != allocation.requests[i].group ||
        had.holding.cpus.size() != allocation.requests[i].cpu_count) {
      return false;
    }
  }
  return true;
}

std::vector<allocator::Request> RequestsOf(const Promised& promised, const model::Ledger& ledger) {
  std::vector<allocator::Request> all;
  for (const auto& [uid, requests] : promised) {
    if (!ledger.contains(uid)) all.insert(all.end(), requests.begin(), requests.end());
  }
  std::ranges::stable_sort(all, std::greater(), [](const allocator::Request& request) {
    return std::pair(request.exact.has_value(), request.group.level);
  });
  return all;
}

std::vector<allocator::Holding> HoldingsWith(const Snapshot& now,
                                             const std::vector<allocator::Request>& requests) {
  std::vector<allocator::Holding> holdings = Holdings(now);
  for (const allocator::Request& request : requests) {
    const auto plan = now.layout->allocator.Place(holdings, {&request, 1});
    if (!plan.ok()) continue;
    for (const allocator::Move& move : plan->moves) holdings[move.holding].cpus = move.cpus;
    holdings.push_back({.group = request.group, .cpus = plan->grants[0], .movable = false});
  }
  return holdings;
}

absl::StatusOr<allocator::Plan> PlaceBesidePromised(const Snapshot& now,
                                                    const Allocation& allocation) {
  const allocator::Allocator& allocator = now.layout->allocator;
  std::vector<allocator::Request> promised = RequestsOf(allocation.promised, now.ledger);
  std::erase_if(promised, [](const allocator::Request& request) {  // Any CPUs will do for those.
    return !request.exact && request.group.level == allocator::Level::kMachine;
  });
  if (!promised.empty()) {
    absl::StatusOr<allocator::Plan> plan =
        allocator.Place(HoldingsWith(now, promised), allocation.requests);
    // The copy's moves are not made, and they can free more CPUs than the promises take.
    const CpuSet held = model::HeldCpus(now.ledger);
    const auto is_held = [&](const CpuSet& cpus) { return cpus.Intersects(held); };
    if (plan.ok() && plan->moves.empty() && std::ranges::none_of(plan->grants, is_held))
      return plan;
  }
  return allocator.Place(Holdings(now), allocation.requests);
}

absl::StatusOr<Transition> PlanGrant(const Snapshot& now, const Allocation& allocation) {
  model::Claim claim = allocation.claim;
  Transition transition{.next = now, .cause = "to make room for another claim"};
  Snapshot& next = transition.next;
  next.ledger.erase(claim.ref.uid);
  next.stranded.erase(claim.ref.uid);

  RETURN_IF_ERROR(CheckCovered(next.ledger, allocation));
  absl::StatusOr<allocator::Plan> plan = PlaceBesidePromised(next, allocation);
  model::Ledger giving_way;
  if (absl::IsResourceExhausted(plan.status()) && !claim.tentative) {
    std::ranges::copy_if(next.ledger, std::inserter(giving_way, giving_way.end()),
                         [](const auto& entry) { return entry.second->tentative; });
    for (const auto& [uid, other] : giving_way) next.ledger.erase(uid);
    if (!giving_way.empty()) plan = PlaceBesidePromised(next, allocation);
  }
  if (absl::IsResourceExhausted(plan.status())) {
    return absl::ResourceExhaustedError(absl::StrFormat(
        "%s (%s)", plan.status().message(), DescribeHolders(next, allocation.requests)));
  }
  RETURN_IF_ERROR(plan.status());

  transition.moved = ApplyMoves(plan->moves, next.ledger);
  for (size_t i = 0; i < claim.grants.size(); ++i) {
    const allocator::Request& request = allocation.requests[i];
    claim.grants[i].holding = HoldingOf(request, plan->grants[i]);
    claim.grants[i].holding.movable &= now.moves_allowed;
    claim.grants[i].movable_when_idle = !request.movable && !request.exact && now.moves_allowed;
  }
  RETURN_IF_ERROR(CheckMemoryFits(next.layout->machine, next.layout->config, next.ledger, claim));
  IssueTokens(claim);
  next.ledger[allocation.claim.ref.uid] = std::make_shared<const model::Claim>(std::move(claim));
  const CpuSet taken = giving_way.empty() ? CpuSet() : model::HeldCpus(next.ledger);
  for (const auto& [uid, other] : giving_way) {
    if (other->cpus().Intersects(taken)) {
      next.stranded.erase(uid);
    } else {
      next.ledger[uid] = other;
    }
  }
  RETURN_IF_ERROR(GrantSharedParts(allocation, next));
  return transition;
}

absl::StatusOr<Transition> PlanRemoval(const Snapshot& now, const model::Claim& claim) {
  Transition transition{.next = now};
  transition.next.ledger.erase(claim.ref.uid);
  transition.next.stranded.erase(claim.ref.uid);
  RETURN_IF_ERROR(FitFloor(transition.next));
  return transition;
}

absl::StatusOr<Transition> FitToMachine(const Snapshot& now, const Machine& machine,
                                        const Config& config, const CpuSet& off_limits,
                                        const std::set<std::string>& idle) {
  Transition transition{
      .next = {.ledger = now.ledger, .moves_allowed = config.pinning == Pinning::kNri},
      .cause = "because some went offline or can no longer be granted"};
  Snapshot& next = transition.next;
  RETURN_IF_ERROR(LayOut(machine, config, off_limits, next));

  const std::vector<allocator::Holding> holdings = Holdings(next, idle);
  const allocator::Repair repair = next.layout->allocator.Mend(holdings);
  const std::vector<Origin> origins = Origins(next.ledger);
  for (const size_t i : repair.stranded) {
    if (i >= origins.size()) continue;  // It is no grant.
    next.stranded[origins[i].claim->ref.uid] |= LostCpus(*next.layout, holdings[i]);
  }
  transition.moved = ApplyMoves(repair.moves, next.ledger);

  // A configured floor gets the CPUs that claims have just left.
  if (!transition.moved.empty()) RETURN_IF_ERROR(LayOut(machine, config, off_limits, next));
  return transition;
}

void IssueTokens(model::Claim& claim) {
  std::map<std::string, std::string> tokens;
  for (model::Grant& grant : claim.grants) {
    std::string& token = tokens[grant.top_level_request()];
    if (token.empty()) token = RandomToken();
    grant.token = token;
  }
}

}  // namespace dra_cpu::ledger
