#include "driver/cluster/installation.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "driver/base/names.h"
#include "driver/cluster/capacity.h"
#include "driver/cluster/daemon_settings.h"
#include "driver/cluster/listing.h"

namespace dra_cpu::cluster {
namespace {

constexpr char kBudgetPolicy[] = "budget.dra.cpu";
constexpr char kReapply[] = "apply the chart again, as with helm upgrade";

// The chart makes all of these, or none. The class dra.cpu has a value of its own.
constexpr std::array kChartClasses = {"machine.dra.cpu",        "socket.dra.cpu",
                                      "numa.dra.cpu",           "quiet.numa.dra.cpu",
                                      "machine-budget.dra.cpu", "group-budget.dra.cpu"};

bool IsFromChart(const Json& object) {
  return At(object, "metadata", "labels").contains("helm.sh/chart");
}

bool ChartMadeClasses(const Installation& installation) {
  return installation.classes.ok() && std::ranges::any_of(*installation.classes, [](const Json& c) {
           return IsFromChart(c) &&
                  std::ranges::count(kChartClasses, TextAt(c, "metadata", "name")) > 0;
         });
}

// `kind` is "validating" or "mutating".
absl::Status ReadPoliciesOfKind(api::Reader& client, const char* version, const char* kind,
                                Policies& policies) {
  const std::string stem =
      absl::StrFormat("/apis/admissionregistration.k8s.io/%s/%sadmissionpolic", version, kind);
  const auto trim = [](const Json& object) { return Only(object, {"metadata", "spec"}); };
  ASSIGN_OR_RETURN(const std::vector<Json> found, ListTrimmed(client, stem + "ies", trim));
  ASSIGN_OR_RETURN(const std::vector<Json> bindings, ListTrimmed(client, stem + "ybindings", trim));
  for (const Json& policy : found) {
    const std::string name = TextAt(policy, "metadata", "name");
    if (name.ends_with(".dra.cpu")) policies.specs[name] = At(policy, "spec");
  }
  for (const Json& binding : bindings) {
    const std::string name = TextAt(binding, "spec", "policyName");
    if (name.ends_with(".dra.cpu")) policies.bound.insert(name);
  }
  return absl::OkStatus();
}

absl::StatusOr<Policies> ReadPolicies(api::Reader& client) {
  Policies policies;
  RETURN_IF_ERROR(ReadPoliciesOfKind(client, "v1", "validating", policies));
  for (const char* version : {"v1", "v1beta1"}) {
    const absl::Status status = ReadPoliciesOfKind(client, version, "mutating", policies);
    if (absl::IsNotFound(status)) continue;
    RETURN_IF_ERROR(status);
    policies.can_mutate = true;
    break;
  }
  return policies;
}

// Those that the budget policy writes into claims.
std::set<std::string> ClassesOfCharges(const Installation& installation) {
  std::set<std::string> names;
  if (!installation.policies.ok() || !installation.policies->specs.contains(kBudgetPolicy))
    return names;
  const std::vector<std::string> pieces =
      absl::StrSplit(Dump(installation.policies->specs.at(kBudgetPolicy)), "deviceClassName: '");
  for (size_t i = 1; i < pieces.size(); ++i) {
    const std::string name = pieces[i].substr(0, pieces[i].find('\''));
    if (name.ends_with(".dra.cpu")) names.insert(name);
  }
  // The policy names the meter's other class even with the quota off, to restore old claims.
  if (names.contains("anchor.dra.cpu")) names.insert("exclusive-cpus");
  return names;
}

std::set<std::string> ExpectedPolicies(const Installation& installation) {
  std::set<std::string> names = installation.policies->bound;
  if (ChartMadeClasses(installation)) {
    names.insert({"mistakes.dra.cpu", "template-mistakes.dra.cpu"});
    if (installation.kubernetes_minor == 34) names.insert("count.dra.cpu");
  }
  for (const Json& daemon_set : installation.daemon_sets) {
    if (!IsFromChart(daemon_set)) continue;
    const Json& pod = At(daemon_set, "spec", "template");
    const std::string release = TextAt(pod, "spec", "serviceAccountName") + "." +
                                TextAt(daemon_set, "metadata", "namespace");
    names.insert(release + ".own-slices.dra.cpu");
    const DaemonSettings settings = SettingsOfDaemon(pod);
    if (settings.auto_claims || settings.reschedules) names.insert(release + ".own-pods.dra.cpu");
  }
  return names;
}

bool AnyNodeHasBudgets(api::Reader& client) {
  const absl::StatusOr<std::vector<Json>> slices = ListOwnSlices(client);
  return slices.ok() &&
         std::ranges::any_of(RoomByNode({.slices = *slices}), &NodeRoom::has_budgets);
}

}  // namespace

Installation ReadInstallation(api::Reader& client, std::vector<Json> daemon_sets) {
  Installation installation{
      .classes = ListResource(client, "deviceclasses"),
      .policies = Within("cannot list admission policies", ReadPolicies(client)),
      .daemon_sets = std::move(daemon_sets)};
  // The slices are many, and matter only without that policy.
  if (installation.policies.ok() && !installation.policies->specs.contains(kBudgetPolicy))
    installation.publishes_budgets = AnyNodeHasBudgets(client);
  // Some clouds write "34+".
  const std::string minor = TextAt(client.Get("/version").value_or(Json()), "minor");
  installation.kubernetes_minor = static_cast<int>(std::strtol(minor.c_str(), nullptr, 10));
  return installation;
}

std::vector<Check> JudgeClasses(const Installation& installation) {
  using enum Check::Result;
  constexpr char kName[] = "classes";
  if (absl::IsNotFound(installation.classes.status()))
    return {{kName, kFailed, Message(installation.classes.status())}};
  if (!installation.classes.ok()) return {Check::Unread(kName, installation.classes.status())};

  const bool from_chart = ChartMadeClasses(installation);
  std::set<std::string> missing = ClassesOfCharges(installation);
  if (from_chart) missing.insert(kChartClasses.begin(), kChartClasses.end());
  int usable = 0;
  bool has_default = false;
  for (const Json& device_class : *installation.classes) {
    const std::string name = TextAt(device_class, "metadata", "name");
    missing.erase(name);
    has_default |= name == kDriverName;
    usable += LevelOfClass(device_class) ? 1 : 0;
  }
  if (!missing.empty()) {
    return {{kName, kFailed,
             absl::StrFormat("there is no DeviceClass %s, so claims that name it or are charged to "
                             "it stay pending; %s",
                             absl::StrJoin(missing, ", "), kReapply)}};
  }
  if (usable == 0) {
    return {{kName, kFailed,
             "no DeviceClass hands out CPUs; install the chart with deviceClasses.create=true"}};
  }
  if (from_chart && !has_default) {
    return {
        {kName, kWarning,
         absl::StrFormat("there is no DeviceClass dra.cpu, so claims that name it stay pending; "
                         "with deviceClasses.createDefault=true, %s",
                         kReapply)}};
  }
  return {{kName, kOk, absl::StrFormat("none is missing, and %d hand out CPUs", usable)}};
}

std::vector<Check> JudgePolicies(const Installation& installation) {
  using enum Check::Result;
  constexpr char kName[] = "policies";
  if (!installation.policies.ok()) return {Check::Unread(kName, installation.policies.status())};
  const Policies& policies = *installation.policies;
  const std::set<std::string> expected = ExpectedPolicies(installation);

  std::vector<Check> checks;
  for (const std::string& name : expected) {
    if (policies.specs.contains(name)) continue;
    checks.push_back(
        {kName, kFailed, absl::StrFormat("there is no admission policy %s; %s", name, kReapply)});
  }
  for (const auto& [name, spec] : policies.specs) {
    if (policies.bound.contains(name)) continue;
    checks.push_back(
        {kName, kFailed,
         absl::StrFormat("the admission policy %s has no binding, and so no effect; %s", name,
                         kReapply)});
  }
  if (installation.publishes_budgets && !expected.contains(kBudgetPolicy)) {
    checks.push_back(
        {kName, kWarning,
         absl::StrFormat("without the policy %s, claims of different levels can be given the same "
                         "CPUs, and one then waits; %s, or publish one level",
                         kBudgetPolicy,
                         policies.can_mutate
                             ? "apply the chart with budgets.enabled=true"
                             : "turn on the API server's MutatingAdmissionPolicy and upgrade")});
  }
  if (!checks.empty()) return checks;
  return {{kName, kOk,
           absl::StrFormat("none is missing, and all are bound (%d)", policies.specs.size())}};
}

}  // namespace dra_cpu::cluster
