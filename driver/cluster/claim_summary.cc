#include "driver/cluster/claim_summary.h"

#include "driver/cluster/auto_claims.h"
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

std::optional<ClaimSummary> SummarizeAutoClaims(const Json& pod) {
  const Json data = AutoClaimData(pod);
  if (data.is_null()) return std::nullopt;
  const CpuSet cpus = CpuSet::Parse(TextAt(data, "cpus")).value_or(CpuSet());
  ClaimSummary summary{.name_space = TextAt(pod, "metadata", "namespace"),
                       .name = "(automatic)",
                       .pods = {TextAt(pod, "metadata", "name")},
                       .node = TextAt(pod, "spec", "nodeName"),
                       .count = cpus.size(),
                       .cpus = cpus,
                       .state = "Prepared"};
  for (const Json& problem : At(data, "problems")) summary.state = TextAt(problem, "reason");
  return summary;
}

}  // namespace dra_cpu::cluster
