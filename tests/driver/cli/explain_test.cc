#include <map>
#include <sstream>

#include "driver/cli/explanation.h"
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
    cli::PrintExplanation(out, cli::ExplainPod(Must(cli::GatherPodFacts(*this, "team", "db"))));
    return out.str();
  }

  absl::StatusOr<Json> Send(const api::Call& call) override {
    const auto list = [](const std::vector<Json>& items) { return Json{{"items", items}}; };
    const std::string group = "/apis/resource.k8s.io/v1/";
    const std::map<std::string, Json> objects = {
        {"/api/v1/namespaces/team/pods/db?", pod},
        {"/api/v1/namespaces/team/events?fieldSelector=involvedObject.uid%3Dp&", list(events)},
        {"/api/v1/namespaces/team/events?fieldSelector=involvedObject.uid%3Dc&", list({})},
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
  std::vector<Json> events;
  cli::ClusterObjects cluster = SampleCluster();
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
  AddEvent("CPUsMoved", "from 0-1");
  AddEvent("Pulled", "an image");
  CHECK(Text() == R"(Pod team/db is on node worker.
  CPUs:  claim db-1, request cpus: CPUs 4-5 on NUMA node 1, for app
  Event: CPUsMoved: from 0-1
)");
  pod["spec"]["containers"][0].erase("resources");
  CHECK_THAT(Text(), Contains("add {name: fast} to its resources.claims"));
  pod["spec"].erase("resourceClaims");
  CHECK_THAT(Text(), Contains("no CPU claim"));
  pod["status"]["phase"] = "Succeeded";
  CHECK_THAT(Text(), Contains("has finished"));
  CHECK_THAT(ErrorOf(cli::GatherPodFacts(*this, "other", "db")), Contains("pass -n NAMESPACE"));
}

TEST_CASE_METHOD(ExplainedPod, "explain says why a pod that has started is stuck") {
  Schedule();
  pod["status"]["phase"] = "Running";
  pod["status"]["containerStatuses"][0] = R"({"name": "app",
      "state": {"waiting": {"reason": "CrashLoopBackOff", "message": "back-off 10s"}}})"_json;
  CHECK_THAT(Text(), Contains("container app: CrashLoopBackOff"));
  pod["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z";
  CHECK_THAT(Text(), Contains("it is terminating") && Contains("doctor on node worker"));
}

}  // namespace
}  // namespace dra_cpu::testing
