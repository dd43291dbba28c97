#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "tests/cluster/harness/cluster.h"
#include "tests/cluster/native/long_stop.h"

namespace dra_cpu::e2e {
namespace {

using Catch::Contains;

// Starts the pod "holder" on a CPU, uncharged and with slices that cannot follow, as in the moment
// before they do. From then on the scheduler double-books whoever asks for the whole machine.
void TakeCpuUnseen(Cluster& cluster) {
  const Rig& rig = cluster.rig();
  const std::string objects = R"(
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: uncharged}
spec:
  selectors:
  - cel: {expression: 'device.driver == "dra.cpu" && device.attributes["dra.cpu"].level == "numa"'}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: frozen-slices}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [resource.k8s.io], apiVersions: [v1], operations: [UPDATE], resources: [resourceslices]}
  validations: [{expression: "false"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: frozen-slices}
spec: {policyName: frozen-slices, validationActions: [Deny]}
)";
  rig.Kubectl({"apply", "--filename=-"}, {.input = objects});
  cluster.Defer([&rig, objects] {
    rig.Kubectl({"delete", "--ignore-not-found", "--filename=-"}, {.input = objects});
  });
  Await("the policy", [&] {
    return !rig.Exec({"kubectl", "label", "resourceslices", "--all", "--dry-run=server", "a=b"})
                .ok();
  });
  cluster.Start(PodWith("holder", {.device_class = "uncharged"}));
}

void ThawSlices(const Cluster& cluster) {
  cluster.rig().Kubectl({"delete", "validatingadmissionpolicybinding/frozen-slices"});
}

Pod PodOnWholeMachine(Cluster& cluster, const std::string& name) {
  return PodWith(name, {.device_class = kMachineClass,
                        .cpus = cluster.driver().Capacities().at("cpudevmachine")});
}

// Whether a Job takes a deletion for no failure.
enum class Disruption { kIgnored, kCounted };

// A controller of one such pod, both named "app".
void CreateController(const Cluster& cluster, const std::string& kind, const Pod& pod,
                      Disruption disruption = Disruption::kIgnored) {
  Json list = ToJson(std::vector{pod});
  Json& object = list["items"][1];
  const Json labels = {{"app", kind}};
  Json spec = {{"template", {{"metadata", {{"labels", labels}}}, {"spec", object["spec"]}}}};
  if (kind == "Job") {
    spec.merge_patch(JsonOf(R"({"backoffLimit": 0, "template": {"spec": {"restartPolicy": "Never"}},
      "podFailurePolicy": {"rules": [
        {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}]}]}})"));
    if (disruption == Disruption::kCounted) spec.erase("podFailurePolicy");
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

TEST_CASE("A double-booked pod is replaced, and runs once there is room", "[long]") {
  const std::string kind = GENERATE("Deployment", "StatefulSet", "Job");
  CAPTURE(kind);
  Cluster cluster;
  const Pod pod = PodOnWholeMachine(cluster, "app");
  TakeCpuUnseen(cluster);
  CreateController(cluster, kind, pod);
  Await("the deletion", [&] {
    return !cluster
                .Kubectl({"get", "events", "--field-selector=reason=CPUsDoubleBooked", "-o=name"})
                .empty();
  });
  Await("a replacement", [&] { return CountScheduled(cluster) >= 2; });

  ThawSlices(cluster);
  cluster.Delete({"holder"});
  Await("a pod that runs", [&] {
    return cluster
        .TryKubectl({"wait", "--for=condition=Ready", "--timeout=2s", "pods", "--selector=app"})
        .ok();
  });
  CHECK(cluster.Ledger().size() == 1);
  cluster.Kubectl({"delete", kind, "app", "--cascade=foreground"});
}

// The pod that is labelled `app`, once there is one.
Json AwaitAppPod(const Cluster& cluster) {
  Json pods;
  Await("the pod",
        [&] { return !(pods = At(cluster.Get({"pods", "--selector=app"}), "items")).empty(); });
  return pods.front();
}

TEST_CASE("A double-booked pod waits if its owner would not make it again for free", "[long]") {
  const std::string owner = GENERATE("Job", "Workflow");
  CAPTURE(owner);
  Cluster cluster;
  const Pod pod = PodOnWholeMachine(cluster, "app");
  TakeCpuUnseen(cluster);
  if (owner == "Job") {
    CreateController(cluster, owner, pod, Disruption::kCounted);
  } else {
    Json list = ToJson(std::vector{pod});
    list["items"][1]["metadata"].update(JsonOf(R"({"labels": {"app": "step"}, "ownerReferences": [
        {"apiVersion": "example.com/v1", "kind": "Workflow", "name": "once", "uid": "1", "controller": true}]})"));
    cluster.Apply(list);
  }
  const Json first = AwaitAppPod(cluster);
  const std::string name = TextAt(first, "metadata", "name");
  Await("the decision", [&] {
    return absl::StrContains(cluster.driver().Logs(),
                             absl::StrCat(cluster.name(), "/", name, " is not rescheduled"));
  });

  ThawSlices(cluster);
  cluster.Delete({"holder"});
  cluster.AwaitRunning({name});
  CHECK(At(AwaitAppPod(cluster), "metadata", "uid") == At(first, "metadata", "uid"));
}

TEST_CASE(
    "A Job that waits for a holder which is deleted by force starts, and the holder has its "
    "limit") {
  Cluster cluster;
  Pod holder = PodOnWholeMachine(cluster, "");
  const Pod waiting = PodOnWholeMachine(cluster, "app");
  holder.containers[0].cpu_limit = "200m";
  const LongStop stop(cluster, LongStop::Cause::kDeletion, holder);
  const CpuSet held = cluster.CpusOf("slow");
  REQUIRE(Settled(std::string("max"), [&] { return cluster.QuotaOf("slow", ".."); }) == "max");
  CreateController(cluster, "Job", waiting, Disruption::kCounted);
  const std::string name = TextAt(AwaitAppPod(cluster), "metadata", "name");
  cluster.AwaitEvent(name, "FailedScheduling");

  stop.Begin();
  stop.Force();
  cluster.AwaitRunning({name});
  CHECK(cluster.CpusOf(name) == held);
  CHECK_THAT(cluster.EventsOf(name), !Contains("FailedPrepareDynamicResources"));
  const std::string& id = stop.container_id();
  CHECK(ShellAtContainer(cluster.rig(), id, "cat $cpuset/cpuset.cpus") ==
        (cluster.Online() - held).ToString() + "\n");
  CHECK(QuotaOfContainer(cluster.rig(), id) == "20000");
  CHECK(Settled(std::string("20000"), [&] { return QuotaOfContainer(cluster.rig(), id, ".."); }) ==
        "20000");
  stop.End();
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
  CHECK_THAT(relabel("running"), Contains("may not change"));
  CHECK_THAT(relabel("elsewhere"), Contains("no pod of another node"));
}

}  // namespace
}  // namespace dra_cpu::e2e
