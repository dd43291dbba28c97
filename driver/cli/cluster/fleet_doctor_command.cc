#include <algorithm>
#include <map>
#include <tuple>

#include "driver/base/status.h"
#include "driver/cli/cluster/fan_out.h"
#include "driver/cli/commands.h"
#include "driver/cli/print/checks.h"
#include "driver/cluster/driver_presence.h"
#include "driver/cluster/installation.h"
#include "driver/cluster/permissions.h"
#include "driver/cluster/rollout.h"
#include "driver/cluster/unpinned.h"

namespace dra_cpu::cli {
namespace {

using cluster::Check;
using Checks = std::vector<Check>;
using enum Check::Result;

// Of one name and result. The JSON has them all.
constexpr size_t kMaxRowsOfAKind = 10;

void Append(Checks& checks, const Checks& more) {
  checks.insert(checks.end(), more.begin(), more.end());
}

Checks CheckAccounts(api::Kubectl& kubectl, const std::vector<Json>& daemon_sets) {
  // By namespace and name. The pools of a release share an account.
  std::map<std::pair<std::string, std::string>, cluster::DaemonSettings> accounts;
  for (const Json& daemon_set : daemon_sets) {
    const Json& pod = At(daemon_set, "spec", "template");
    const std::string name = TextAt(pod, "spec", "serviceAccountName");
    const cluster::DaemonSettings settings = cluster::SettingsOfDaemon(pod);
    cluster::DaemonSettings& all =
        accounts[{TextAt(daemon_set, "metadata", "namespace"), name.empty() ? "default" : name}];
    all.auto_claims |= settings.auto_claims;
    all.reschedules |= settings.reschedules;
  }
  Checks checks;
  for (const auto& entry : accounts) {
    const std::string& name_space = entry.first.first;
    const std::string& name = entry.first.second;
    const auto review = [&](const cluster::Permissions& needed) {
      std::vector<Json> reviews;
      reviews.reserve(needed.size());
      for (const cluster::Permission& permission : needed)
        reviews.push_back(cluster::AccessReview(permission, name_space, name));
      return kubectl.Review(reviews);
    };
    const auto missing = cluster::MissingPermissions(entry.second, review);
    checks.push_back(
        absl::IsPermissionDenied(missing.status())
            ? Check{"permissions", kSkipped,
                    "you may not create subjectaccessreviews, so each node checks its own"}
            : cluster::JudgePermissions(absl::StrFormat("service account %s/%s", name_space, name),
                                        missing));
  }
  return checks;
}

Checks CheckClusterObjects(api::Kubectl& kubectl, const std::vector<Json>& pods) {
  const absl::StatusOr<std::vector<Json>> daemon_sets = cluster::ListDaemonSets(kubectl);
  const cluster::Installation installation =
      cluster::ReadInstallation(kubectl, daemon_sets.value_or(std::vector<Json>()));
  Checks checks = cluster::JudgeClasses(installation);
  Append(checks, cluster::JudgePolicies(installation));
  Append(checks, CheckAccounts(kubectl, installation.daemon_sets));
  Append(checks, daemon_sets.ok()
                     ? cluster::JudgeRollouts(*daemon_sets, pods, std::chrono::system_clock::now())
                     : Checks{Check::Unread("rollout", daemon_sets.status())});
  return checks;
}

// A row for all nodes that pass, and one for each thing that is wrong, with the nodes that have it.
// What `cluster_checks` have said already is left out.
Checks SummarizeNodes(const Json& answers, const ChosenNodes& nodes, const Checks& cluster_checks) {
  std::map<std::tuple<std::string, Check::Result, std::string>, std::set<std::string>> troubles;
  size_t passed = 0;
  for (const Json& answer : answers) {
    Checks checks = ChecksIn(answer);
    if (checks.empty()) checks = {{"nodes", kFailed, "no answer: " + Cell(At(answer, "error"))}};
    std::erase_if(checks, [](const Check& check) { return check.result < kWarning; });
    passed += checks.empty() ? 1 : 0;
    for (const Check& check : checks) {
      const bool said = std::ranges::any_of(cluster_checks, [&](const Check& other) {
        return other.name == check.name && other.result >= check.result;
      });
      if (!said) troubles[{check.name, check.result, check.detail}].insert(TextAt(answer, "node"));
    }
  }
  std::string detail = absl::StrFormat("%d of %d pass every check", passed, answers.size());
  if (!nodes.without_daemon.empty())
    detail += "; the driver has no pod on " + SomeOf(nodes.without_daemon);
  Checks rows = {{"nodes",
                  answers.empty()            ? kFailed
                  : passed == answers.size() ? kOk
                                             : kWarning,
                  detail}};
  for (const auto& [trouble, names] : troubles) {
    const auto& [name, result, text] = trouble;
    rows.push_back({name, result, SomeOf(names) + ": " + text});
  }
  return rows;
}

cluster::PinningScope ScopeOf(const Arguments& arguments, const ChosenNodes& nodes,
                              const Json& answers) {
  cluster::PinningScope scope{.now = std::chrono::system_clock::now()};
  std::set<std::string> names = nodes.without_daemon;
  for (const auto& [node, pod] : nodes.daemons) {
    scope.daemons[node] = cluster::SettingsOfDaemon(pod);
    names.insert(node);
  }
  if (!arguments.only_node.empty() || !arguments.selector.empty()) scope.nodes = std::move(names);
  for (const Json& answer : answers) {
    for (const Check& check : ChecksIn(answer)) {
      if (check.name == "daemon" && check.result == kSkipped)
        scope.standing_by.insert(TextAt(answer, "node"));
    }
  }
  return scope;
}

Checks ChecksOfUnpinned(const absl::StatusOr<std::vector<Json>>& pods) {
  constexpr char kName[] = "pinning";
  if (!pods.ok()) return {Check::Unread(kName, pods.status())};
  if (pods->empty()) return {{kName, kOk, "every running pod that should be pinned is"}};
  Checks checks;
  for (const Json& pod : *pods) {
    const std::string fix = TextAt(pod, "fix");
    checks.push_back(
        {kName, kWarning,
         absl::StrFormat("pod %s/%s on %s is not pinned: %s%s", TextAt(pod, "namespace"),
                         TextAt(pod, "pod"), TextAt(pod, "node"), TextAt(pod, "cause"),
                         fix.empty() ? "" : "; " + fix)});
  }
  return checks;
}

// Rows of a kind stand together.
Checks Abridged(const Checks& checks) {
  Checks shown;
  for (auto first = checks.begin(); first != checks.end();) {
    const auto last = std::find_if(first, checks.end(), [&](const Check& check) {
      return check.name != first->name || check.result != first->result;
    });
    const auto count = static_cast<size_t>(last - first);
    std::copy_n(first, std::min(count, kMaxRowsOfAKind), std::back_inserter(shown));
    if (count > kMaxRowsOfAKind) {
      shown.push_back(
          {first->name, first->result,
           absl::StrFormat("and %d more, which -o json lists", count - kMaxRowsOfAKind)});
    }
    first = last;
  }
  return shown;
}

}  // namespace

absl::Status FleetDoctorCommand(const Arguments& arguments, api::Kubectl& kubectl,
                                std::ostream& out, std::ostream& err) {
  ASSIGN_OR_RETURN(const std::vector<Json> pods, cluster::ListDaemonPods(kubectl));
  ASSIGN_OR_RETURN(const ChosenNodes nodes, ChooseNodes(arguments, kubectl, pods));
  Checks checks = CheckClusterObjects(kubectl, pods);
  const Json answers = AskNodes(arguments, kubectl, nodes, {"doctor"}, err);
  Append(checks, SummarizeNodes(answers, nodes, checks));
  const auto unpinned = cluster::ListUnpinnedPods(kubectl, ScopeOf(arguments, nodes, answers));
  Append(checks, ChecksOfUnpinned(unpinned));

  Json document = ChecksDocument(checks);
  document["nodes"] = answers;
  document["nodesWithoutDaemon"] = nodes.without_daemon;
  if (unpinned.ok()) document["unpinnedPods"] = *unpinned;
  Print(out, arguments.format, document, [&] { PrintChecks(out, Abridged(checks)); });
  return VerdictOn(checks);
}

}  // namespace dra_cpu::cli
