#include "driver/claims/collector.h"

#include <spdlog/spdlog.h>

#include "driver/base/status.h"
#include "driver/claims/allocation.h"

namespace dra_cpu::claims {

absl::Status CollectAbandoned(api::Client& client, state::Keeper& keeper,
                              const std::set<std::string>& in_use, std::string_view node_name) {
  const std::shared_ptr<const state::Snapshot> snapshot = keeper.snapshot();
  for (const auto& [uid, claim] : snapshot->ledger) {
    if (in_use.contains(uid)) continue;
    const absl::StatusOr<Json> object = client.Get(PathOf(claim->ref));
    if (!absl::IsNotFound(object.status())) {
      RETURN_IF_ERROR(object.status());
      if (TextAt(*object, "metadata", "uid") == uid && TakesCpusOn(*object, node_name)) {
        continue;
      }
    }
    // The kubelet may have prepared it anew since it was read.
    ASSIGN_OR_RETURN(const CpuSet freed, keeper.Unprepare(uid, claim.get()));
    if (freed.empty()) continue;
    spdlog::info("freed CPUs {} of claim {} ({}), which is no longer allocated here",
                 freed.ToString(), claim->ref.ToString(), uid);
  }
  return absl::OkStatus();
}

}  // namespace dra_cpu::claims
