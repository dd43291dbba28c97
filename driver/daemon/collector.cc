#include "driver/daemon/collector.h"

#include <spdlog/spdlog.h>

#include <set>

#include "driver/base/status.h"
#include "driver/claims/allocation.h"

namespace dra_cpu::daemon {

absl::Status CollectAbandoned(api::Client& client, state::Keeper& keeper,
                              const runtime::Report& runtime, std::string_view node_name) {
  std::set<std::string_view> in_use;
  for (const runtime::ContainerReport& container : runtime.containers) {
    in_use.insert(container.claim_uids.begin(), container.claim_uids.end());
  }
  const std::shared_ptr<const state::Snapshot> snapshot = keeper.snapshot();
  for (const auto& [uid, claim] : snapshot->ledger) {
    if (in_use.contains(uid)) continue;
    const absl::StatusOr<Json> object = client.Get(claims::PathOf(claim->ref));
    if (!absl::IsNotFound(object.status())) {
      RETURN_IF_ERROR(object.status());
      if (TextAt(*object, "metadata", "uid") == uid && claims::TakesCpusOn(*object, node_name)) {
        continue;
      }
    }
    // The kubelet may have prepared it anew since it was read.
    ASSIGN_OR_RETURN(const CpuSet freed, keeper.Release(uid, claim.get()));
    if (freed.empty()) continue;
    spdlog::info("freed CPUs {} of claim {} ({}), which is gone and has no container",
                 freed.ToString(), claim->ref.ToString(), uid);
  }
  return absl::OkStatus();
}

}  // namespace dra_cpu::daemon
