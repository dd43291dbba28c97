#include "driver/cli/node/holders.h"

#include <algorithm>
#include <map>

namespace dra_cpu::cli {

std::vector<Holder> HoldersOf(const model::Ledger& ledger,
                              const std::vector<status::ContainerStatus>& containers) {
  std::map<std::string_view, std::vector<const status::ContainerStatus*>> by_claim;
  for (const status::ContainerStatus& container : containers) {
    for (const std::string& uid : container.claim_uids) by_claim[uid].push_back(&container);
  }
  std::vector<Holder> holders;
  for (const auto& [uid, claim] : ledger) {
    Holder holder{.claim = claim.get(), .cpus = claim->cpus(), .containers = by_claim[uid]};
    for (const auto* container : holder.containers) holder.pods.insert(container->pod.name);
    if (holder.pods.empty()) {  // Those that it was prepared for may have gone since.
      for (const model::ObjectRef& pod : claim->pods) holder.pods.insert(pod.name);
    }
    holders.push_back(std::move(holder));
  }
  std::ranges::stable_sort(holders, {}, [](const Holder& holder) {
    return holder.cpus.empty() ? -1 : holder.cpus.front();
  });
  return holders;
}

}  // namespace dra_cpu::cli
