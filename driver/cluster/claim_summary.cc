#include "driver/cluster/claim_summary.h"

#include "driver/cluster/claim_fit.h"

namespace dra_cpu::cluster {

std::optional<ClaimSummary> SummarizeClaim(const Json& claim) {
  ClaimSummary summary{.name_space = TextAt(claim, "metadata", "namespace"),
                       .name = TextAt(claim, "metadata", "name"),
                       .state = "Pending"};
  for (const Json* users :
       {&At(claim, "status", "reservedFor"), &At(claim, "metadata", "ownerReferences")}) {
    for (const Json& user : *users) {
      if (TextAt(user, "resource") == "pods" || TextAt(user, "kind") == "Pod") {
        summary.pods.insert(TextAt(user, "name"));
      }
    }
  }
  if (At(claim, "status", "allocation").is_null()) {
    if (!AsksForCpus(claim, {})) return std::nullopt;
    summary.count = CpusAskedFor(claim);
    return summary;
  }
  std::string problem;
  for (const Json& result : At(claim, "status", "allocation", "devices", "results")) {
    if (!StandsForCpus(result)) continue;
    const Json& data = PreparedData(claim, result);
    summary.node = TextAt(result, "pool");
    summary.count += CpusOfResult(result);
    summary.cpus |= CpuSet::Parse(TextAt(data, "cpus")).value_or(CpuSet());
    for (const Json& one : At(data, "problems")) problem = TextAt(one, "reason");
  }
  if (summary.count == 0) return std::nullopt;
  summary.state = !problem.empty() ? problem : summary.cpus.empty() ? "Allocated" : "Prepared";
  return summary;
}

}  // namespace dra_cpu::cluster
