#include "driver/state/transitions.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <span>

#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "driver/base/status.h"
#include "driver/state/device_identity.h"

namespace dra_cpu::state {
namespace {

constexpr size_t kMaxHoldersNamed = 8;

// Where an entry of Holdings() came from.
struct Origin {
  const Claim* claim;
  size_t grant;
};

std::vector<Origin> Origins(const Ledger& ledger) {
  std::vector<Origin> origins;
  for (const auto& [uid, claim] : ledger) {
    for (size_t i = 0; i < claim->grants.size(); ++i) origins.push_back({claim.get(), i});
  }
  return origins;
}

std::vector<Moved> ApplyMoves(std::span<const allocator::Move> moves, Ledger& ledger) {
  if (moves.empty()) return {};
  const std::vector<Origin> origins = Origins(ledger);
  std::map<std::string, Claim> copies;
  for (const allocator::Move& move : moves) {
    const Origin& origin = origins[move.holding];
    Claim& copy = copies.try_emplace(origin.claim->ref.uid, *origin.claim).first->second;
    copy.grants[origin.grant].holding.cpus = move.cpus;
  }
  std::vector<Moved> moved;
  for (auto& [uid, copy] : copies) {
    ++copy.generation;
    moved.push_back({std::make_shared<const Claim>(std::move(copy)), ledger[uid]->cpus()});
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

std::string RandomToken() {
  std::array<char, 16> bytes{};
  // This cannot fail on any kernel that runs Kubernetes, and a guessable token must never be used.
  if (getentropy(bytes.data(), bytes.size()) != 0) std::abort();
  return absl::BytesToHexString({bytes.data(), bytes.size()});
}

}  // namespace

bool IsPreparedAs(const Claim& prepared, const Allocation& allocation) {
  if (prepared.adopted) return true;
  if (prepared.grants.size() != allocation.requests.size()) return false;
  for (size_t i = 0; i < prepared.grants.size(); ++i) {
    const Grant& had = prepared.grants[i];
    const Grant& wanted = allocation.claim.grants[i];
    if (had.request != wanted.request || had.share_id != wanted.share_id ||
        had.holding.group != allocation.requests[i].group ||
        had.holding.cpus.size() != allocation.requests[i].cpu_count) {
      return false;
    }
  }
  return true;
}

absl::StatusOr<Transition> Admit(const Snapshot& now, const Allocation& allocation) {
  Claim claim = allocation.claim;
  Transition transition{.next = now, .cause = "to make room for another claim"};
  Snapshot& next = transition.next;
  next.ledger.erase(claim.ref.uid);
  next.stranded.erase(claim.ref.uid);

  absl::StatusOr<allocator::Plan> plan =
      next.layout->allocator.Place(Holdings(next), allocation.requests);
  if (absl::IsResourceExhausted(plan.status())) {
    return absl::ResourceExhaustedError(absl::StrFormat(
        "%s (%s)", plan.status().message(), DescribeHolders(next, allocation.requests)));
  }
  RETURN_IF_ERROR(plan.status());

  transition.moved = ApplyMoves(plan->moves, next.ledger);
  for (size_t i = 0; i < claim.grants.size(); ++i) {
    const allocator::Request& request = allocation.requests[i];
    claim.grants[i].holding = {.group = request.group,
                               .cpus = plan->grants[i],
                               .movable = request.movable && now.moves_allowed,
                               .preferred = request.preferred};
  }
  IssueTokens(claim);
  next.ledger[allocation.claim.ref.uid] = std::make_shared<const Claim>(std::move(claim));
  return transition;
}

absl::StatusOr<Transition> Settle(const Snapshot& now, const Machine& machine,
                                  const Config& config) {
  Transition transition{
      .next = {.ledger = now.ledger, .moves_allowed = config.pinning == Pinning::kNri},
      .cause = "because some went offline or can no longer be granted"};
  Snapshot& next = transition.next;
  ASSIGN_OR_RETURN(next.layout, MakeLayout(machine, config, HeldCpus(next.ledger)));

  // Programs that pin their own threads are promised that a NUMA node's claims stay put.
  std::vector<allocator::Holding> holdings = Holdings(next);
  for (allocator::Holding& holding : holdings) {
    if (holding.group.level == allocator::Level::kNuma && SocketOf(machine, holding.group)) {
      holding.movable = false;
    }
  }
  const allocator::Repair repair = next.layout->allocator.Mend(holdings);
  const std::vector<Origin> origins = Origins(next.ledger);
  for (const size_t i : repair.stranded) {
    next.stranded[origins[i].claim->ref.uid] |= LostCpus(*next.layout, holdings[i]);
  }
  transition.moved = ApplyMoves(repair.moves, next.ledger);

  // A configured floor gets the CPUs that claims have just left.
  if (!transition.moved.empty()) {
    ASSIGN_OR_RETURN(next.layout, MakeLayout(machine, config, HeldCpus(next.ledger)));
  }
  return transition;
}

void IssueTokens(Claim& claim) {
  std::map<std::string, std::string> tokens;
  for (Grant& grant : claim.grants) {
    std::string& token = tokens[grant.top_level_request()];
    if (token.empty()) token = RandomToken();
    grant.token = token;
  }
}

}  // namespace dra_cpu::state
