#include "driver/cluster/permissions.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "driver/base/names.h"

namespace dra_cpu::cluster {
namespace {

constexpr char kResourceGroup[] = "resource.k8s.io";

struct AccessRule {
  std::vector<const char*> verbs;
  const char* group;
  const char* resource;
  const char* name = "";
};

// The essential ones come first.
Permissions PermissionsFor(const DaemonSettings& settings) {
  std::vector<AccessRule> essential = {
      {{"get"}, kResourceGroup, "resourceclaims"},
      {{"list", "watch", "create", "update", "delete"}, kResourceGroup, "resourceslices"},
      {{"get"}, "", "nodes"}};
  std::vector<AccessRule> useful = {
      {{"list"}, kResourceGroup, "resourceclaims"},
      {{"update"}, kResourceGroup, "resourceclaims/status"},
      {{"associated-node:update"}, kResourceGroup, "resourceclaims/driver", kDriverName},
      {{"get"}, "", "nodes/configz"},
      {{"create", "update", "list", "watch"}, "", "events"}};
  (settings.auto_claims ? essential : useful).push_back({{"list", "watch"}, "", "pods"});
  if (settings.auto_claims) {
    essential.insert(essential.end(),
                     {{{"get"}, "", "namespaces"},
                      {{"get"}, kResourceGroup, "resourceclaimtemplates", "dra-cpu-auto"},
                      {{"get"}, kResourceGroup, "deviceclasses"}});
  }
  if (settings.auto_claims || settings.reschedules)
    useful.push_back({{"patch"}, "", "pods/status"});
  if (settings.reschedules) {
    useful.insert(useful.end(), {{{"get"}, "batch", "jobs"},
                                 {{"get"}, "", "persistentvolumeclaims"},
                                 {{"get"}, "", "persistentvolumes"},
                                 {{"delete"}, "", "pods"}});
  }
  Permissions permissions;
  for (const std::vector<AccessRule>* rules : {&essential, &useful}) {
    for (const AccessRule& rule : *rules) {
      for (const char* verb : rule.verbs)
        permissions.push_back({verb, rule.group, rule.resource, rule.name, rules == &essential});
    }
  }
  return permissions;
}

// Such as "get,list resourceclaims, get nodes".
std::string DescribePermissions(const Permissions& permissions) {
  std::vector<std::pair<std::string, std::string>> by_resource;  // The verbs, and the resource.
  for (const Permission& permission : permissions) {
    const auto same = std::ranges::find(by_resource, permission.resource,
                                        &std::pair<std::string, std::string>::second);
    if (same == by_resource.end()) {
      by_resource.emplace_back(permission.verb, permission.resource);
    } else {
      same->first += "," + permission.verb;
    }
  }
  return absl::StrJoin(by_resource, ", ", absl::PairFormatter(" "));
}

}  // namespace

Json AccessReview(const Permission& permission) {
  const std::pair<std::string, std::string> resource = absl::StrSplit(permission.resource, '/');
  Json review = {{"apiVersion", "authorization.k8s.io/v1"}, {"kind", "SelfSubjectAccessReview"}};
  review["spec"]["resourceAttributes"] = {{"verb", permission.verb},
                                          {"group", permission.group},
                                          {"resource", resource.first},
                                          {"subresource", resource.second},
                                          {"name", permission.name}};
  return review;
}

Json AccessReview(const Permission& permission, const std::string& name_space,
                  const std::string& account) {
  Json review = AccessReview(permission);
  review["kind"] = "SubjectAccessReview";
  review["spec"]["user"] = absl::StrFormat("system:serviceaccount:%s:%s", name_space, account);
  review["spec"]["groups"] = {"system:authenticated", "system:serviceaccounts",
                              "system:serviceaccounts:" + name_space};
  return review;
}

absl::StatusOr<Permissions> MissingPermissions(const DaemonSettings& settings,
                                               const Reviewer& review) {
  const Permissions needed = PermissionsFor(settings);
  ASSIGN_OR_RETURN(const std::vector<bool> allowed, review(needed));
  Permissions missing;
  for (size_t i = 0; i < needed.size(); ++i) {
    if (!allowed.at(i)) missing.push_back(needed[i]);
  }
  return missing;
}

Check JudgePermissions(std::string_view subject, const absl::StatusOr<Permissions>& missing) {
  using enum Check::Result;
  constexpr char kName[] = "permissions";
  if (!missing.ok())
    return Check::Unread(kName, Within("cannot ask the API server", missing.status()));
  if (missing->empty()) return {kName, kOk, absl::StrFormat("%s has all that it needs", subject)};
  return {kName, std::ranges::any_of(*missing, &Permission::essential) ? kFailed : kWarning,
          absl::StrFormat("%s may not %s; restore the chart's ClusterRole and ClusterRoleBinding, "
                          "as with helm upgrade, or add these to your own",
                          subject, DescribePermissions(*missing))};
}

}  // namespace dra_cpu::cluster
