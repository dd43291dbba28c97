#include "driver/prepare/collector.h"

#include <spdlog/spdlog.h>

#include "driver/api/claim_object.h"
#include "driver/base/status.h"

namespace dra_cpu::prepare {

absl::Status CollectAbandoned(api::Client& client, ledger::Writer& writer,
                              const std::set<std::string>& in_use, std::string_view node_name) {
  const std::shared_ptr<const ledger::Snapshot> snapshot = writer.snapshot();
  for (const auto& [uid, claim] : snapshot->ledger) {
    if (claim->automatic() || in_use.contains(uid)) continue;
    const absl::StatusOr<Json> object = client.Get(api::PathOf(claim->ref));
    if (!absl::IsNotFound(object.status())) {
      RETURN_IF_ERROR(object.status());
      if (TextAt(*object, "metadata", "uid") == uid && api::TakesCpusOn(*object, node_name)) {
        continue;
      }
    }
    // The kubelet may have prepared it anew since it was read.
    ASSIGN_OR_RETURN(const CpuSet freed, writer.Unprepare(uid, claim.get()));
    if (freed.empty()) continue;
    spdlog::info("freed CPUs {} of claim {} ({}), which is no longer allocated here",
                 freed.ToString(), claim->ref.ToString(), uid);
  }
  return absl::OkStatus();
}

}  // namespace dra_cpu::prepare
