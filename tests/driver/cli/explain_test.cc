#include <map>
#include <sstream>

#include "driver/api/pod_reader.h"
#include "driver/cli/print/explanation_text.h"
#include "driver/cluster/explanation.h"
#include "tests/driver/cli/sample_cluster.h"
#include "tests/support/checks.h"

namespace dra_cpu::testing {
namespace {

using Catch::Contains;

// A pending pod whose claim asks for two CPUs, served as the API server would.
class ExplainedPod : public api::Client {
 public:
  ExplainedPod() { Ask("numa.dra.cpu", 2); }

  Json& Ask(const std::string& device_class, int cpus, size_t index = 0) {
    Json& request = claim["spec"]["devices"]["requests"][index];
    request["name"] = "cpus";
    request["exactly"]["deviceClassName"] = device_class;
    request["exactly"]["capacity"]["requests"]["dra.cpu/cpu"] = cpus;
    return request["exactly"];
  }

  void Schedule() {
    pod["spec"]["nodeName"] = "worker";
    claim.update(SampleAllocation(
        {SampleResult("budget", 2, "dra-cpu-budget-machine-0"), SampleResult("numa1", 2)}));
    cluster.claims.push_back(claim);
  }

  void AddEvent(const char* reason, const char* message,
                const char* time = "2026-01-01T00:00:00Z") {
    events.push_back({{"reason", reason}, {"message", message}, {"lastTimestamp", time}});
  }

  std::string Text() {
    std::ostringstream out;
    cluster::SharedFacts shared;
    cluster::PodFacts facts = Must(cluster::GatherPodFacts(*this, "team", "db", shared));
    facts.now = *api::TimeAt({{"now", "2026-01-01T00:30:00Z"}}, "now");
    cli::PrintExplanation(out, cluster::ExplainPod(facts));
    return out.str();
  }

  absl::StatusOr<Json> Send(const api::Call& call) override {
    const auto list = [](const std::vector<Json>& items) { return Json{{"items", items}}; };
    const std::string group = "/apis/resource.k8s.io/v1/";
    const std::map<std::string, Json> objects = {
        {"/api/v1/namespaces/team/pods/db?", pod},
        {"/api/v1/namespaces/team/events?fieldSelector=involvedObject.uid%3Dp&", list(events)},
        {"/api/v1/namespaces/team/events?fieldSelector=involvedObject.uid%3Dc&", list({})},
        {"/api/v1/namespaces/batch/pods/job?", holder},
        {"/api/v1/pods?fieldSelector=spec.nodeName%3Dworker&", list({pod, daemon})},
        {"/api/v1/nodes?", list(nodes)},
        {group + "namespaces/team/resourceclaims/db-1?", claim},
        {group + "deviceclasses?", list(cluster.classes)},
        {group + "resourceslices?", list(cluster.slices)},
        {group + "resourceclaims?", list(cluster.claims)}};
    if (confined && call.path.find("/namespaces/") == std::string::npos) {
      return absl::PermissionDeniedError("forbidden");
    }
    for (const auto& [prefix, object] : objects) {
      if ((call.path + "?").starts_with(prefix))
        return absl::StatusOr<Json>(absl::in_place, object);
    }
    return absl::NotFoundError(call.path);
  }
  absl::StatusOr<std::string> GetProtobuf(const std::string&) override {
    return absl::UnimplementedError("not served");
  }
  absl::Status PutProtobuf(const std::string&, std::string) override {
    return absl::UnimplementedError("not served");
  }
  absl::Status Watch(const std::string&, const std::string&, const EventHandler&,
                     std::stop_token) override {
    return absl::UnimplementedError("no watches");
  }
  void Shutdown() override {}

  Json pod = Must(ParseJson(R"({
    "metadata": {"name": "db", "namespace": "team", "uid": "p"},
    "spec": {"resourceClaims": [{"name": "fast", "resourceClaimTemplateName": "two"}],
             "containers": [{"name": "app", "resources": {"claims": [{"name": "fast"}]}}]},
    "status": {"phase": "Pending", "conditions": [{"type": "PodScheduled", "message": "tainted"}],
               "resourceClaimStatuses": [{"name": "fast", "resourceClaimName": "db-1"}]}})"));
  Json claim = Must(ParseJson(R"({"metadata": {"name": "db-1", "uid": "c"}})"));
  Json daemon = R"({"metadata": {"name": "cpus-x", "namespace": "kube-system"},
    "spec": {"containers": [{"args": ["run"], "env": [{"name": "DRA_CPU_CONFIG"}]}]},
    "status": {"conditions": [{"type": "Ready", "status": "True"}]}})"_json;
  Json holder = R"({"spec": {"priority": 0}})"_json;
  std::vector<Json> nodes = {R"({"metadata": {"name": "worker", "labels": {"pool": "a"}}})"_json};
  std::vector<Json> events;
  cluster::ClusterObjects cluster = SampleCluster();
  bool confined = false;  // To the pod's namespace.
};

TEST_CASE_METHOD(ExplainedPod, "explain says why a pod has no node") {
  SECTION("missing template") {
    pod["status"].erase("resourceClaimStatuses");
    CHECK_THAT(Text(), Contains("there is no ResourceClaimTemplate \"two\""));
  }
  SECTION("missing claim") {
    pod["spec"]["resourceClaims"][0] = {{"name", "fast"}, {"resourceClaimName", "other"}};
    CHECK_THAT(Text(), Contains("there is no ResourceClaim \"other\"") && Contains("create it"));
  }
  SECTION("unknown class") {
    Ask("nuna.dra.cpu", 2);
    CHECK_THAT(Text(),
               Contains("no DeviceClass \"nuna.dra.cpu\"") && Contains("one of numa.dra.cpu"));
  }
  SECTION("no slices") {
    cluster.slices.clear();
    CHECK_THAT(Text(), Contains("no node publishes"));
  }
  SECTION("too large") {
    Ask("numa.dra.cpu", 5);
    CHECK_THAT(Text(), Contains("the largest has 4 (on worker)") && Contains("will not help"));
    CHECK_THAT(Text(), Contains("machine.dra.cpu"));
    Ask("numa.dra.cpu", 64);
    CHECK_THAT(Text(), !Contains("machine.dra.cpu"));
  }
  SECTION("too large for a class of the user's own") {
    cluster.classes.emplace_back()["metadata"]["name"] = "fast.socket.dra.cpu";
    Ask("fast.socket.dra.cpu", 9);
    CHECK_THAT(Text(), Contains("the largest has 8 (on worker)"));
  }
  SECTION("charged, where there are no budgets") {
    claim["spec"]["devices"]["requests"][1]["name"] = "dra-cpu-budget-machine-0";
    CHECK_THAT(Text(), !Contains("charged to budgets"));
    cluster.slices[0]["spec"]["devices"].erase(7);
    CHECK_THAT(Text(), Contains("charged to budgets, and no node publishes any"));
  }
  SECTION("a class that admission added is gone") {
    Json& requests = claim["spec"]["devices"]["requests"];
    requests[1] = R"({"name": "dra-cpu-budget-machine-0",
                      "exactly": {"deviceClassName": "machine-budget.dra.cpu"}})"_json;
    CHECK_THAT(Text(), !Contains("no DeviceClass"));
    cluster.classes.pop_back();
    requests[2] = R"({"name": "dra-cpu-budget-meter",
                      "firstAvailable": [{"deviceClassName": "anchor.dra.cpu"}]})"_json;
    CHECK_THAT(Text(), Contains("no DeviceClass \"machine-budget.dra.cpu\"") &&
                           Contains("no DeviceClass \"anchor.dra.cpu\"") &&
                           !Contains("tolerations"));
  }
  SECTION("gated") {
    pod["spec"]["schedulingGates"][0]["name"] = "example.com/quota";
    CHECK_THAT(Text(), Contains("scheduling gate example.com/quota"));
  }
  SECTION("no room now") {
    cluster.claims.push_back(SampleAllocation({SampleResult("machine", 15)}));
    CHECK_THAT(Text(), Contains("the most free now is 1 (on worker)") && Contains("wait for"));
    CHECK_THAT(Text(), !Contains("machine.dra.cpu"));
  }
  SECTION("requests that only fit apart") {
    Ask("machine.dra.cpu", 15, 1);
    CHECK_THAT(Text(), Contains("need 17 CPUs on one node"));
  }
  SECTION("count taken for CPUs") {
    Ask("numa.dra.cpu", 1)["count"] = 8;
    CHECK_THAT(Text(), Contains("no node has 8 devices"));
  }
  SECTION("wrong capacity") {
    Ask("numa.dra.cpu", 1)["capacity"]["requests"] = {{"cpu", "2"}};
    CHECK_THAT(Text(), Contains("no capacity \"cpu\""));
  }
  SECTION("a later alternative fits, so the cause lies elsewhere") {
    const std::vector<Json> ways = {Ask("numa.dra.cpu", 6), Ask("socket.dra.cpu", 6, 1)};
    claim["spec"]["devices"]["requests"] = Json::array({Json{{"firstAvailable", ways}}});
    CHECK_THAT(Text(), Contains("the scheduler says: tainted") && !Contains("largest"));
  }
  SECTION("bypassed scheduler") {
    pod["spec"]["nodeName"] = "worker";
    CHECK_THAT(Text(), Contains("bypasses the scheduler"));
  }
  SECTION("a user who may not list the cluster") {
    confined = true;
    CHECK_THAT(Text(), Contains("tainted") && Contains("Not checked: cannot list deviceclasses"));
  }
}

TEST_CASE_METHOD(ExplainedPod, "explain gives the latest Prepare failure while it matters") {
  Schedule();
  AddEvent("FailedPrepareDynamicResources", "held by\x1b[web; waiting can help: it may end",
           "2026-01-02T00:00:00Z");
  AddEvent("FailedPrepareDynamicResources", "older");
  CHECK_THAT(Text(), Contains("if that is about dra.cpu"));
  AddEvent("CPUsRefused", "held by\x1b[web; waiting can help: it may end");
  events.back()["metadata"]["annotations"] = {{"dra.cpu/cause", "held by\x1b[web"},
                                              {"dra.cpu/fix", "waiting can help: it may end"}};
  CHECK(Text() == R"(Pod team/db is waiting to start on node worker.
  CPUs:  claim db-1, request cpus: 2 CPUs of numa1, ids not reported yet, for app
  Node:  14 of its CPUs are not allocated to any claim
  Why:   held by [web
  Fix:   waiting can help: it may end
)");
  pod["status"]["conditions"][0] = {{"type", "PodReadyToStartContainers"}, {"status", "True"}};
  CHECK_THAT(Text(), !Contains("Why"));
}

TEST_CASE_METHOD(ExplainedPod, "explain shows where a running pod's CPUs are") {
  Schedule();
  pod["status"]["phase"] = "Running";
  claim["status"]["devices"][0] = SampleResult("numa1", 2);
  claim["status"]["devices"][0]["data"] = {{"cpus", "4-5"}, {"numaNodes", "1"}};
  AddEvent("CPUsNotAligned", "far from the GPU");
  AddEvent("Pulled", "an image");
  CHECK(Text() == R"(Pod team/db is on node worker.
  CPUs:  claim db-1, request cpus: CPUs 4-5 on NUMA node 1, for app
  Event: CPUsNotAligned, 30m ago: far from the GPU
)");
  pod["spec"]["containers"][0].erase("resources");
  CHECK_THAT(Text(), Contains("add {name: fast} to its resources.claims"));
  pod["spec"].erase("resourceClaims");
  CHECK_THAT(Text(), Contains("no CPU claim"));
  pod["status"]["phase"] = "Succeeded";
  CHECK_THAT(Text(), Contains("has finished"));
  cluster::SharedFacts shared;
  CHECK_THAT(ErrorOf(cluster::GatherPodFacts(*this, "other", "db", shared)),
             Contains("pass -n NAMESPACE"));
}

TEST_CASE_METHOD(ExplainedPod, "explain tells the past only of a pod that is in trouble") {
  Schedule();
  pod["status"]["phase"] = "Running";
  Json& container = pod["status"]["containerStatuses"][0] = {{"name", "app"}};
  container["state"]["running"]["startedAt"] = "2026-01-01T00:00:00Z";
  AddEvent("CPUsMoved", "from 0-1", "2026-01-01T00:29:50Z");
  AddEvent("CPUsNotExclusive", "since repaired", "2026-01-01T00:29:00Z");
  AddEvent("CPULimitThrottles", "not renewed since");
  CHECK_THAT(Text(), !Contains("Event"));

  AddEvent("CPULimitThrottles", "renewed", "2026-01-01T00:25:00Z");
  AddEvent("CPUsPinnedLate", "restart it", "2026-01-01T00:25:00Z");
  CHECK_THAT(Text(), Contains("CPULimitThrottles, 5m ago: renewed") && Contains("CPUsPinnedLate"));
  container["state"]["running"]["startedAt"] = "2026-01-01T00:26:00Z";
  CHECK_THAT(Text(), !Contains("CPUsPinnedLate"));

  container["state"] = {{"waiting", {{"reason", "CrashLoopBackOff"}, {"message", "back-off"}}}};
  CHECK_THAT(Text(), Contains("CPUsMoved, 10s ago") && Contains("CPUsNotExclusive, 60s ago"));
}

TEST_CASE_METHOD(ExplainedPod, "explain says why a pod that has started is stuck") {
  Schedule();
  pod["status"]["phase"] = "Running";
  pod["status"]["containerStatuses"][0] = R"({"name": "app",
      "state": {"waiting": {"reason": "CrashLoopBackOff", "message": "back-off 10s"}}})"_json;
  CHECK_THAT(Text(), Contains("container app: CrashLoopBackOff"));
  pod["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z";
  CHECK_THAT(Text(), Contains("it is terminating") && Contains("doctor --node worker"));
}

TEST_CASE_METHOD(ExplainedPod,
                 "explain judges only the nodes that a pod may use, and names holders") {
  Json& held = cluster.claims.emplace_back(SampleAllocation(
      {SampleResult("machine", 15), SampleResult("budget", 15, "dra-cpu-budget-machine-0")}));
  held["metadata"] = {{"namespace", "batch"}, {"name", "job-cpus"}};
  held["status"]["reservedFor"][0] = {{"resource", "pods"}, {"name", "job"}, {"uid", "j"}};
  cluster.slices.push_back(SampleSlice("spare", {SampleDevice("numa0", "numa", 4, "000F")}));
  nodes.push_back(R"({"metadata": {"name": "spare", "labels": {"pool": "b"}}})"_json);
  CHECK_THAT(Text(), Contains("the scheduler says") && !Contains("held by"));

  pod["spec"]["nodeSelector"]["pool"] = "a";
  CHECK_THAT(Text(), Contains("that the pod may use, and the most free now is 1 (on worker)") &&
                         Contains("held by pod batch/job (15 on worker)\n") &&
                         Contains("nodeSelector rules out 1 node") && !Contains("preempt"));
  pod["spec"]["priority"] = 10;
  CHECK_THAT(Text(), Contains("(15 on worker, lower priority)") && Contains("does not preempt"));
  nodes[0]["spec"]["unschedulable"] = true;
  CHECK_THAT(Text(),
             Contains("it may use no node: a cordon rules out 1 node") && !Contains("held"));
}

TEST_CASE_METHOD(ExplainedPod, "explain reports what the daemon has read, or that it could not") {
  Schedule();
  pod["status"]["phase"] = "Running";
  claim["status"]["devices"][0] = SampleResult("numa1", 2);
  Json& data = claim["status"]["devices"][0]["data"] = R"({"cpus": "4-5", "numaNodes": "1",
    "containers": [{"pod": "db", "name": "app", "cpuset": "0-1,4-5", "mixed": true},
                   {"pod": "db", "name": "side", "mixed": false},
                   {"pod": "other", "name": "app", "cpuset": "4-5", "mixed": false}],
    "problems": [{"pod": "db", "cause": "container app shares CPUs 4", "fix": "end a claim"},
                 {"pod": "other", "message": "not about this pod"}]})"_json;
  CHECK(Text() == R"(Pod team/db is on node worker.
  CPUs:  claim db-1, request cpus: CPUs 4-5 on NUMA node 1, for app
         app runs on CPUs 0-1,4-5, mixed
         side has a cpuset that could not be read
  Why:   container app shares CPUs 4
  Fix:   end a claim
)");
  daemon["status"]["conditions"][0]["status"] = "False";
  CHECK_THAT(Text(), Contains("its last report may be out of date"));
  data = {{"cpus", "4-5"}, {"unknown", "pinning is off"}};
  CHECK_THAT(Text(), Contains("Not checked: where its containers run: pinning is off") &&
                         !Contains("runs on"));
}

TEST_CASE_METHOD(ExplainedPod, "explain says whether the driver runs on a pod's node") {
  pod["spec"] = {{"nodeName", "worker"}};
  pod["status"]["phase"] = "Running";
  CHECK_THAT(Text(), Contains("so it gets the shared pool") && !Contains("Why"));
  SECTION("its pod is not ready") {
    daemon["status"]["conditions"][0]["status"] = "False";
    CHECK_THAT(Text(), Contains("not running there") && Contains("-n kube-system logs cpus-x"));
  }
  SECTION("its pod is terminating") {
    daemon["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z";
    CHECK_THAT(Text(), Contains("not running there"));
  }
  SECTION("only its release job is there") {
    daemon["spec"]["containers"][0]["args"][0] = "release";
    CHECK_THAT(Text(), Contains("not running there") && Contains("no dra-cpu pod"));
  }
  SECTION("the user may not look") {
    confined = true;
    CHECK_THAT(Text(),
               Contains("is not known") && Contains("Not checked: whether the driver runs"));
  }
  CHECK_THAT(Text(), !Contains("shared pool"));
}

}  // namespace
}  // namespace dra_cpu::testing
