#include "driver/prepare/pinned_containers.h"

#include <algorithm>

#include "driver/ledger/transitions.h"
#include "driver/model/automatic.h"

namespace dra_cpu::prepare {

std::vector<model::Claim> ClaimsOfPinned(const std::vector<plan::Container>& containers,
                                         const std::string& node_name) {
  std::vector<model::Claim> claims;
  for (const plan::Container& container : containers) {
    const CpuSet& cpus = container.stored.cpus;
    if (container.phase != plan::Phase::kRunning || !container.has_cpuset_of_its_size() ||
        !container.tokens.empty()) {
      continue;
    }
    // One with no cpuset has only just started, and is about to be moved. So are those whose stored
    // cpusets had yet to follow a grant of ours.
    const auto shares_them = [&](const plan::Container& other) {
      return &other != &container && other.stored.cpus.Intersects(cpus);
    };
    if (!container.mode.automatic && std::ranges::any_of(containers, shares_them)) continue;
    model::Claim claim = model::AutoClaimOf(container.pod, container.name);
    claim.grants.push_back(
        {.request = model::kAutoRequestName,
         .pool = node_name,
         .holding = {.cpus = cpus, .movable = false, .isolation = allocator::Isolation::kPrefer},
         .movable_when_idle = true});
    ledger::IssueTokens(claim);
    if (!model::CheckNames(claim).ok()) continue;
    claims.insert(container.mode.automatic ? claims.begin() : claims.end(), std::move(claim));
  }
  return claims;
}

}  // namespace dra_cpu::prepare
