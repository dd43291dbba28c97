#include <algorithm>

#include "driver/base/status.h"
#include "driver/cli/commands.h"
#include "driver/cli/print/wrap.h"
#include "driver/cluster/claim_summary.h"
#include "driver/cluster/listing.h"

namespace dra_cpu::cli {
namespace {

// Null for none.
Json ClaimDocument(const std::optional<cluster::ClaimSummary>& claim) {
  if (!claim) return nullptr;
  return {{"namespace", claim->name_space},
          {"name", claim->name},
          {"pods", claim->pods},
          {"node", claim->node},
          {"count", claim->count},
          {"cpus", claim->cpus.ToString()},
          {"state", claim->state}};
}

// `name_space` is empty for all of them.
void PrintClaims(std::ostream& out, const std::vector<Json>& claims,
                 const std::string& name_space) {
  if (claims.empty()) {
    out << "No CPU claims" << (name_space.empty() ? "" : " in namespace " + name_space) << ".\n";
    return;
  }
  Rows rows = {{"NAMESPACE", "CLAIM", "PODS", "NODE", "COUNT", "CPUS", "STATE"}};
  for (const Json& claim : claims) {
    rows.push_back({TextAt(claim, "namespace"), TextAt(claim, "name"), Cell(At(claim, "pods")),
                    Cell(At(claim, "node")), Cell(At(claim, "count")), Cell(At(claim, "cpus")),
                    TextAt(claim, "state")});
  }
  if (!name_space.empty()) {
    for (std::vector<std::string>& row : rows) row.erase(row.begin());
  }
  PrintTable(out, rows);
}

}  // namespace

absl::Status ClaimsCommand(const Arguments& arguments, const ClusterAccess& access,
                           std::ostream& out) {
  const std::string name_space = arguments.all_namespaces ? "" : access.name_space;
  const std::string scope = name_space.empty() ? "" : "namespaces/" + api::Escape(name_space) + "/";
  ASSIGN_OR_RETURN(
      std::vector<Json> claims,
      cluster::ListResource(*access.reader, scope + "resourceclaims", [](const Json& claim) {
        return ClaimDocument(cluster::SummarizeClaim(claim));
      }));
  const absl::StatusOr<std::vector<Json>> pods = cluster::ListTrimmed(
      *access.reader, "/api/v1/" + scope + "pods",
      [](const Json& pod) { return ClaimDocument(cluster::SummarizeAutoClaims(pod)); });
  Json document;
  if (pods.ok()) {
    claims.insert(claims.end(), pods->begin(), pods->end());
  } else {
    document["notChecked"].push_back("automatic claims: cannot list pods: " +
                                     Message(pods.status()));
  }
  std::ranges::stable_sort(claims, {},
                           [](const Json& claim) { return TextAt(claim, "namespace"); });
  document["claims"] = claims;
  Print(out, arguments.format, document, [&] {
    PrintClaims(out, claims, name_space);
    for (const Json& gap : At(document, "notChecked"))
      out << "Not checked: " << TextAt(gap) << '\n';
  });
  return absl::OkStatus();
}

}  // namespace dra_cpu::cli
