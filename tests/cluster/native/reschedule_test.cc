#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "tests/cluster/harness/cluster.h"

namespace dra_cpu::e2e {
namespace {

using Catch::Contains;

// Starts the pod "holder" on every grantable CPU, and has the scheduler forget that. From then on
// it double-books whoever asks for one.
void FillNodeUnseen(Cluster& cluster) {
  const int all = cluster.driver().Capacities().at("cpudevmachine");
  cluster.Create(Claim{.name = "all", .requests = {{.device_class = kMachineClass, .cpus = all}}});
  cluster.Start(Pod{.name = "holder", .shared_claims = {"all"}});
  cluster.Kubectl({"patch", "resourceclaim/all", "--type=merge",
                   R"(--patch={"metadata": {"finalizers": null}})"});
  cluster.Kubectl({"delete", "resourceclaim/all"});
}

// A controller of one pod with a claim, all named "app".
void CreateController(const Cluster& cluster, const std::string& kind) {
  Json list = ToJson(std::vector{PodWith("app", {.device_class = kMachineClass})});
  Json& object = list["items"][1];
  const Json labels = {{"app", kind}};
  Json spec = {{"template", {{"metadata", {{"labels", labels}}}, {"spec", object["spec"]}}}};
  if (kind == "Job") {
    spec.merge_patch(JsonOf(R"({"backoffLimit": 0, "template": {"spec": {"restartPolicy": "Never"}},
      "podFailurePolicy": {"rules": [
        {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}]}]}})"));
  } else {
    spec["selector"]["matchLabels"] = labels;
  }
  object.update(
      {{"apiVersion", kind == "Job" ? "batch/v1" : "apps/v1"}, {"kind", kind}, {"spec", spec}});
  cluster.Apply(list);
}

// How many of the namespace's pods the scheduler has placed so far, other than the holder.
size_t CountScheduled(const Cluster& cluster) {
  const Json events =
      cluster.Get({"events", "--field-selector=reason=Scheduled,involvedObject.name!=holder"});
  return At(events, "items").size();
}

TEST_CASE("A double-booked pod is replaced, and runs once there is room") {
  const std::string kind = GENERATE("Deployment", "StatefulSet", "Job");
  CAPTURE(kind);
  Cluster cluster;
  FillNodeUnseen(cluster);
  CreateController(cluster, kind);
  Await("the deletion", [&] {
    return !cluster
                .Kubectl({"get", "events", "--field-selector=reason=CPUsDoubleBooked", "-o=name"})
                .empty();
  });
  Await("a replacement", [&] { return CountScheduled(cluster) >= 2; });

  cluster.Delete({"holder"});
  Await("a pod that runs", [&] {
    return cluster
        .TryKubectl({"wait", "--for=condition=Ready", "--timeout=2s", "pods", "--selector=app"})
        .ok();
  });
  CHECK(cluster.Ledger().size() == 1);
  cluster.Kubectl({"delete", kind, "app", "--cascade=foreground"});
}

TEST_CASE("The daemon's account may remove only a Pending pod of its node that will be replaced",
          "[api]") {
  Cluster cluster;
  cluster.Kubectl({"create", "configmap", "owner"});
  const Json owner = {{"apiVersion", "v1"},
                      {"kind", "ConfigMap"},
                      {"name", "owner"},
                      {"controller", true},
                      {"uid", TextAt(cluster.Get({"configmap", "owner"}), "metadata", "uid")}};
  const auto create = [&](Pod pod, bool pending, bool owned) {
    if (pending) pod.containers[0].image = "localhost/not-here-yet:test";
    if (pod.name != "claimless") pod.shared_claims = {"cpus"};
    Json list = ToJson(std::vector{pod});
    if (owned) list["items"][0]["metadata"]["ownerReferences"].push_back(owner);
    cluster.Apply(list);
  };
  cluster.Create(Claim{});
  create({.name = "running"}, false, true);
  create({.name = "bare"}, true, false);
  create({.name = "claimless"}, true, true);
  create({.name = "stuck"}, true, true);
  cluster.AwaitRunning({"running"});
  cluster.Kubectl({"wait", "--for=condition=PodScheduled", "pods", "--all"});
  create({.name = "elsewhere",
          .patch = R"({"nodeName": "another", "terminationGracePeriodSeconds": 0})"},
         true, true);

  // kubectl's own verbs would first read the pod, which the daemon may not.
  const auto remove = [&](const std::string& pod) {
    return cluster.driver().KubectlAsDaemon(
        {"delete", "--raw",
         absl::StrCat("/api/v1/namespaces/", cluster.name(), "/pods/", pod, "?dryRun=All")});
  };
  CHECK_NOTHROW(remove("stuck").Checked());
  for (const char* pod : {"running", "bare", "claimless", "elsewhere"}) {
    CAPTURE(pod);
    CHECK_THAT(remove(pod).err, Contains("may only remove a Pending pod"));
  }

  cluster.Kubectl({"create", "role", "read", "--verb=get", "--resource=pods,pods/status"});
  cluster.Kubectl(
      {"create", "rolebinding", "read", "--role=read", "--serviceaccount=kube-system:dra-cpu"});
  const auto relabel = [&](const std::string& pod) {
    return cluster.driver()
        .KubectlAsDaemon({"patch", "pod", pod, "--namespace", cluster.name(),
                          "--subresource=status",
                          R"(--patch={"metadata": {"labels": {"a": "b"}}})"})
        .err;
  };
  Await("the role", [&] { return !absl::StrContains(relabel("stuck"), "cannot get"); });
  CHECK_THAT(relabel("stuck"), Contains("may not change"));
  CHECK_THAT(relabel("running"), Contains("may only remove a Pending pod"));
}

}  // namespace
}  // namespace dra_cpu::e2e
