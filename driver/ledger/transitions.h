// How one snapshot becomes the next. Nothing here touches the disk.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "allocator/types.h"
#include "driver/ledger/layout.h"
#include "driver/model/claim.h"

namespace dra_cpu::ledger {

// The requests of claims that are allocated but not prepared, by claim UID.
using Promised = std::map<std::string, std::vector<allocator::Request>>;

// A claim as the scheduler allocated it.
struct Allocation {
  model::Claim claim;                        // Its grants have no CPUs or tokens yet.
  std::vector<allocator::Request> requests;  // One for each grant.
  Promised promised;                         // Its CPUs leave room for these, if they can.

  // If set, its pods may hold no more CPUs than this, in thousandths, with their other claims.
  std::optional<int64_t> cover_millis;
};

struct Moved {
  std::shared_ptr<const model::Claim> claim;  // As it is after the move.
  CpuSet from;
};

struct Transition {
  Snapshot next;
  std::vector<Moved> moved;
  std::string cause;  // Completes "moved ...".
};

// Whether `prepared` is what became of `allocation`, and not of an earlier one of the same claim.
bool IsPreparedAs(const model::Claim& prepared, const Allocation& allocation);

// The promised requests whose claims are not in the ledger yet, the narrowest first.
std::vector<allocator::Request> RequestsOf(const Promised& promised, const model::Ledger& ledger);

// The holdings as they would be with those of `requests` that fit, which become immovable.
std::vector<allocator::Holding> HoldingsWith(const Snapshot& now,
                                             const std::vector<allocator::Request>& requests);

// Places an allocation in the CPUs that its promised requests leave. If it does not fit there, the
// promises count for nothing.
absl::StatusOr<allocator::Plan> PlaceBesidePromised(const Snapshot& now,
                                                    const Allocation& allocation);

// Gives the allocation its CPUs, in place of any that its claim held before. Tentative claims that
// are in its way end, unless it is one itself.
// A refusal for lack of room (ResourceExhausted) says who holds the CPUs.
absl::StatusOr<Transition> PlanGrant(const Snapshot& now, const Allocation& allocation);

// Takes a claim out, and its shared parts out of the floor.
absl::StatusOr<Transition> PlanRemoval(const Snapshot& now, const model::Claim& claim);

// Lays `config` over `machine`, moves claims off CPUs they may no longer have, and lists those that
// cannot move. See MakeLayout() for `off_limits`, and Holdings() for `idle`.
absl::StatusOr<Transition> FitToMachine(const Snapshot& now, const Machine& machine,
                                        const Config& config, const CpuSet& off_limits = {},
                                        const std::set<std::string>& idle = {});

// Gives the grants of each request a fresh token.
void IssueTokens(model::Claim& claim);

}  // namespace dra_cpu::ledger
