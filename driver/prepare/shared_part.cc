#include "driver/prepare/shared_part.h"

#include <algorithm>

#include "driver/base/status.h"
#include "driver/model/mixed.h"

namespace dra_cpu::prepare {
namespace {

// What the claims that a container names give it.
struct Given {
  int64_t millis = 0;
  model::Sharing sharing = model::Sharing::kAuto;
  std::string first_claim;
  size_t first_grant = 0;
};

void AddGiven(const model::PodContainer& container, const ledger::Allocation& allocation,
              Given& given) {
  for (size_t i = 0; i < allocation.requests.size(); ++i) {
    const model::Grant& grant = allocation.claim.grants[i];
    if (!container.Uses(allocation.claim, grant)) continue;
    if (given.first_claim.empty() || allocation.claim.ref.name < given.first_claim) {
      given.first_claim = allocation.claim.ref.name;
      given.first_grant = i;
    }
    given.millis += int64_t{1000} * allocation.requests[i].cpu_count;
    given.sharing = Combined(given.sharing, grant.options.sharing);
  }
}

}  // namespace

absl::Status AskForSharedParts(const model::Pod& pod, const Config& config,
                               const ReadSibling& read_sibling, ledger::Allocation& allocation) {
  const std::string& own_name = allocation.claim.ref.name;
  for (const auto& [name, container] : pod.containers) {
    Given given;
    const auto beyond_claims = [&](int64_t millis) {
      return millis - (config.publish_node_allocatable_mapping ? 0 : given.millis);
    };
    AddGiven(container, allocation, given);
    if (given.first_claim.empty() || beyond_claims(container.limit_millis) <= 0) continue;

    std::set<std::string> seen = {own_name};
    for (const model::ClaimUse& use : container.claims) {
      if (!seen.insert(use.claim).second) continue;
      ASSIGN_OR_RETURN(const ledger::Allocation sibling, read_sibling(use.claim));
      AddGiven(container, sibling, given);
    }
    const int64_t request = beyond_claims(container.request_millis);
    if (given.first_claim != own_name || beyond_claims(container.limit_millis) <= 0 ||
        !AsksForSharedCpus(given.sharing, request)) {
      continue;
    }
    int64_t& millis = allocation.claim.grants[given.first_grant].shared_part.millis;
    millis = std::max({millis, request, int64_t{1}});
  }
  return absl::OkStatus();
}

}  // namespace dra_cpu::prepare
