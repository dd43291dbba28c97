#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "tests/cluster/harness/cluster.h"
#include "tests/cluster/native/plugin.h"

namespace dra_cpu::e2e {
namespace {

using Catch::Contains;

// A line "name result: detail" for each check that `doctor -o json` has not passed.
std::string TroublesIn(const Output& checkup) {
  if (checkup.out.empty()) return checkup.err;
  std::string text;
  const Json document = JsonOf(checkup.out);
  for (const Json& check : At(document, "checks")) {
    if (TextAt(check, "result") == "ok") continue;
    absl::StrAppend(&text, TextAt(check, "name"), " ", TextAt(check, "result"), ": ",
                    TextAt(check, "detail"), "\n");
  }
  return text;
}

// Deletes an object, and creates it again when the test ends.
void DeleteForNow(Cluster& cluster, const std::string& name) {
  const Rig& rig = cluster.rig();
  Json object = rig.Get({name});
  object["metadata"].erase("resourceVersion");
  rig.Kubectl({"delete", name});
  cluster.Defer([=] { rig.Kubectl({"create", "--filename=-"}, {.input = Dump(object)}); });
}

TEST_CASE("doctor and explain name the permission, class or policy that was deleted") {
  Cluster cluster;
  const Rig& rig = cluster.rig();
  const Json role = rig.Get({"clusterrole/dra-cpu"});
  cluster.Defer([&] { cluster.driver().Restart(); });  // Its watches may be backing off.
  DeleteForNow(cluster, "clusterrolebinding/dra-cpu");
  Output on_node;
  Await("the server to refuse the daemon", [&] {
    on_node = cluster.driver().Command({"doctor", "-o", "json"});
    return absl::StrContains(on_node.out, "may not get,list resourceclaims");
  });
  CHECK(on_node.status == 1);
  CHECK_THAT(TroublesIn(on_node),
             Contains("permissions failed") && !Contains("kubelet-config warning"));
  for (const Json& rule : At(role, "rules")) {
    for (const Json& resource : At(rule, "resources"))
      CHECK_THAT(TroublesIn(on_node),
                 Contains(" " + TextAt(resource) + ",") || Contains(" " + TextAt(resource) + ";"));
  }
  cluster.Create(PodWith("forbidden", {}));
  cluster.AwaitEvent("forbidden", "FailedPrepareDynamicResources");
  CHECK_THAT(cluster.Explain("forbidden"),
             Contains(R"(cannot get resource "resourceclaims")") && !Contains("waiting can help"));
  cluster.Delete({"forbidden"});

  DeleteForNow(cluster, "deviceclass/machine-budget.dra.cpu");
  DeleteForNow(cluster, "validatingadmissionpolicybinding/mistakes.dra.cpu");
  cluster.Create(Claim{.name = "charged"});
  cluster.Create(Pod{.name = "classless", .shared_claims = {"charged"}});
  CHECK_THAT(cluster.Explain("classless"),
             Contains(R"(no DeviceClass "machine-budget.dra.cpu")") && !Contains("tolerations"));
  cluster.Delete({"classless"});

  const Output checkup = TryPlugin(rig, {"doctor", "-o", "json"});
  CHECK(checkup.status == 1);
  CHECK_THAT(
      TroublesIn(checkup),
      Contains("classes failed: there is no DeviceClass machine-budget.dra.cpu,") &&
          Contains("policies failed: the admission policy mistakes.dra.cpu has no binding") &&
          Contains("permissions failed: service account kube-system/dra-cpu may not get,list "
                   "resourceclaims"));
}

TEST_CASE("doctor names a stuck rollout and unpinned pods, and explain takes a workload") {
  Cluster cluster;
  const Rig& rig = cluster.rig();
  Json deployment = JsonOf(R"({"apiVersion": "apps/v1", "kind": "Deployment",
    "metadata": {"name": "web"},
    "spec": {"replicas": 2, "selector": {"matchLabels": {"app": "web"}}, "template": {"metadata": {
      "labels": {"app": "web"}, "annotations": {"dra.cpu/exclusive": "true"}}}}})");
  const Pod wishful = {.name = "web", .containers = {{.cpu_request = "10m"}}};
  deployment["spec"]["template"]["spec"] =
      ToJson(std::vector{wishful}).at("items").at(0).at("spec");
  cluster.Apply(deployment);
  cluster.Defer([&] { cluster.Kubectl({"delete", "deploy/web", "--cascade=foreground"}); });

  cluster.driver().UpgradeWithoutWaiting({"driverConfig.reservedCPUs=4000"});
  const auto stuck =
      Contains("rollout failed: the rollout of DaemonSet kube-system/dra-cpu is stuck");
  std::string troubles;
  Await("the old daemon's doctor", [&] {
    troubles = TroublesIn(cluster.driver().Command({"doctor", "-o", "json"}));
    return absl::StrContains(troubles, "stuck");
  });
  CHECK_THAT(troubles, stuck && Contains("reservedCPUs"));
  cluster.Kubectl({"rollout", "status", "deploy/web"});
  Await("the plugin's doctor", [&] {
    troubles = TroublesIn(TryPlugin(rig, {"doctor", "--node", kNodeName, "-o", "json"}));
    return absl::StrContains(troubles, "stuck") && absl::StrContains(troubles, "pinning warning");
  });
  CHECK_THAT(troubles, stuck && Contains("is not pinned: container app requests 10m") &&
                           !Contains("no answer"));

  const Json explained = JsonOf(
      TryPlugin(rig, {"explain", "deploy/web", "-n", cluster.name(), "-o", "json"}).Checked());
  REQUIRE(At(explained, "pods").size() == 2);
  CHECK_THAT(TextAt(explained["pods"][1], "pod"), Catch::StartsWith("web-"));
  CHECK_THAT(cluster.Explain("deployment.apps/web"),
             Contains("has 2 pods") && Contains("is on node"));
}

}  // namespace
}  // namespace dra_cpu::e2e
