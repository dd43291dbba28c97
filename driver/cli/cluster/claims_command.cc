#include "absl/strings/str_join.h"
#include "driver/api/collection.h"
#include "driver/base/status.h"
#include "driver/cli/commands.h"
#include "driver/cli/print/wrap.h"
#include "driver/cluster/capacity.h"
#include "driver/cluster/claim_summary.h"

namespace dra_cpu::cli {
namespace {

using cluster::ClaimSummary;

Json ClaimsDocument(const std::vector<ClaimSummary>& claims) {
  Json list = Json::array();
  for (const ClaimSummary& claim : claims) {
    list.push_back({{"namespace", claim.name_space},
                    {"name", claim.name},
                    {"pods", claim.pods},
                    {"node", claim.node},
                    {"count", claim.count},
                    {"cpus", claim.cpus.ToString()},
                    {"state", claim.state}});
  }
  return list;
}

// `name_space` is empty for all of them.
void PrintClaims(std::ostream& out, const std::vector<ClaimSummary>& claims,
                 const std::string& name_space) {
  if (claims.empty()) {
    out << "No CPU claims" << (name_space.empty() ? "" : " in namespace " + name_space) << ".\n";
    return;
  }
  const auto or_dash = [](const std::string& text) { return text.empty() ? "-" : text; };
  Rows rows = {{"NAMESPACE", "CLAIM", "PODS", "NODE", "COUNT", "CPUS", "STATE"}};
  for (const ClaimSummary& claim : claims) {
    rows.push_back({claim.name_space, claim.name, or_dash(absl::StrJoin(claim.pods, ",")),
                    or_dash(claim.node), std::to_string(claim.count),
                    or_dash(claim.cpus.ToString()), claim.state});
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
  ASSIGN_OR_RETURN(const std::vector<Json> objects,
                   cluster::ListResource(*access.reader, scope + "resourceclaims"));
  std::vector<ClaimSummary> claims;
  for (const Json& object : objects) {
    if (auto summary = cluster::SummarizeClaim(object)) claims.push_back(*std::move(summary));
  }
  const absl::StatusOr<api::Listing> pods = api::List(*access.reader, "/api/v1/" + scope + "pods");
  Json document;
  if (pods.ok()) {
    for (const Json& pod : pods->items) {
      if (auto summary = cluster::SummarizeAutoClaims(pod)) claims.push_back(*std::move(summary));
    }
  } else {
    document["notChecked"].push_back("automatic claims: cannot list pods: " +
                                     Message(pods.status()));
  }
  std::ranges::stable_sort(claims, {}, &ClaimSummary::name_space);
  document["claims"] = ClaimsDocument(claims);
  Print(out, arguments.format, document, [&] {
    PrintClaims(out, claims, name_space);
    for (const Json& gap : At(document, "notChecked"))
      out << "Not checked: " << TextAt(gap) << '\n';
  });
  return absl::OkStatus();
}

}  // namespace dra_cpu::cli
