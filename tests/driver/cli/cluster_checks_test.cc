#include "driver/api/pod_reader.h"
#include "driver/cluster/installation.h"
#include "driver/cluster/rollout.h"
#include "driver/cluster/unpinned.h"
#include "driver/cluster/workload.h"
#include "tests/driver/cli/sample_cluster.h"
#include "tests/driver/cli/served_objects.h"
#include "tests/support/checks.h"

namespace dra_cpu::testing {
namespace {

using Catch::Contains;
using Catch::StartsWith;

std::string LinesOfChecks(const std::vector<cluster::Check>& checks) {
  constexpr std::array kWords = {"ok", "skipped", "warning", "failed"};
  std::string text;
  for (const cluster::Check& check : checks)
    text += absl::StrFormat("%s: %s\n", kWords.at(static_cast<size_t>(check.result)), check.detail);
  return text;
}

model::WallTime NewYearAt(const std::string& time) {
  return *api::TimeAt({{"time", "2026-01-01T" + time + "Z"}}, "time");
}

const Json kSampleDaemonSet = R"({
  "metadata": {"namespace": "sys", "name": "cpus", "uid": "d", "generation": 2,
               "labels": {"helm.sh/chart": "dra-cpu"}},
  "spec": {"template": {"metadata": {"annotations": {"dra.cpu/config": "{}"}},
    "spec": {"serviceAccountName": "cpus", "containers": [{"name": "c", "command": ["dra-cpu", "run"]}]}}},
  "status": {"observedGeneration": 2, "desiredNumberScheduled": 3, "currentNumberScheduled": 3,
             "updatedNumberScheduled": 3, "numberReady": 3}})"_json;

TEST_CASE("A rollout is stuck once a new pod fails, or has taken five minutes") {
  Json daemon_set = kSampleDaemonSet;
  Json pod = At(daemon_set, "spec", "template");
  pod["metadata"] =
      R"({"namespace": "sys", "name": "cpus-x", "creationTimestamp": "2026-01-01T00:00:00Z",
    "ownerReferences": [{"kind": "DaemonSet", "name": "cpus", "uid": "d"}]})"_json;
  const auto judged_at = [&](const char* time) {
    return LinesOfChecks(cluster::JudgeRollouts({daemon_set}, {pod}, NewYearAt(time)));
  };
  CHECK_THAT(judged_at("01:00:00"), StartsWith("ok"));
  daemon_set["status"]["numberReady"] = 2;  // A node is down, which is no fault of a rollout.
  CHECK_THAT(judged_at("01:00:00"), StartsWith("warning") && Contains("2 are ready"));
  daemon_set["status"]["updatedNumberScheduled"] = 1;
  CHECK_THAT(judged_at("00:04:00"), StartsWith("warning") && Contains("1 are up to date"));
  CHECK_THAT(judged_at("00:06:00"),
             StartsWith("failed: the rollout of DaemonSet sys/cpus is stuck"));

  Json& container = pod["status"]["containerStatuses"][0] = R"({"name": "c",
    "state": {"waiting": {"reason": "ErrImagePull", "message": "no such tag"}}})"_json;
  CHECK_THAT(judged_at("00:00:10"), StartsWith("failed") && Contains("ErrImagePull: no such tag"));
  container["lastState"]["terminated"] = {{"exitCode", 1}, {"message", "starting\nbad key\n"}};
  CHECK_THAT(judged_at("00:00:10"), Contains("it exited with status 1: bad key;"));

  CHECK_THAT(LinesOfChecks(cluster::JudgeRollouts({}, {}, {})), StartsWith("failed: no DaemonSet"));
  daemon_set["status"] = {{"observedGeneration", 2}};
  CHECK_THAT(LinesOfChecks(cluster::JudgeRollouts({daemon_set}, {}, {})),
             Contains("runs on no node"));
}

TEST_CASE("Classes and policies are missed only where the chart made them") {
  Json own_class;
  own_class["metadata"]["name"] = "fast.numa.dra.cpu";
  const std::string slices_policy = "cpus.sys.own-slices.dra.cpu";
  cluster::Installation installation{
      .classes = std::vector<Json>(1, own_class),
      .policies = cluster::Policies{.specs = {{slices_policy, Json()}}, .bound = {slices_policy}},
      .daemon_sets = std::vector<Json>(1, kSampleDaemonSet)};
  const auto classes = [&] { return LinesOfChecks(cluster::JudgeClasses(installation)); };
  const auto policies = [&] { return LinesOfChecks(cluster::JudgePolicies(installation)); };
  CHECK_THAT(classes(), StartsWith("ok"));
  CHECK_THAT(policies(), StartsWith("ok"));

  SECTION("one of the chart's classes is left") {
    installation.classes->front()["metadata"] = {{"name", "numa.dra.cpu"},
                                                 {"labels", {{"helm.sh/chart", "c"}}}};
    CHECK_THAT(classes(), StartsWith("failed") && Contains("socket.dra.cpu"));
    CHECK_THAT(policies(), StartsWith("failed: there is no admission policy mistakes.dra.cpu"));
  }
  SECTION("none is left") {
    installation.classes->clear();
    CHECK_THAT(classes(), StartsWith("failed: no DeviceClass"));
  }
  SECTION("the quota's classes") {
    installation.policies->specs["budget.dra.cpu"] = "{deviceClassName: 'anchor.dra.cpu'}";
    CHECK_THAT(classes(), Contains("anchor.dra.cpu, exclusive-cpus"));
    CHECK_THAT(policies(), Contains("budget.dra.cpu has no binding"));
  }
  SECTION("automatic claims without their guard") {
    installation.daemon_sets[0]["spec"]["template"]["metadata"]["annotations"]["dra.cpu/config"] =
        "autoClaims: {enabled: true}";
    CHECK_THAT(policies(), Contains("no admission policy cpus.sys.own-pods.dra.cpu"));
  }
  SECTION("budgets that nothing charges") {
    installation.publishes_budgets = true;
    CHECK_THAT(policies(), StartsWith("warning: without the policy budget.dra.cpu"));
  }
  SECTION("a user who may not look") {
    installation.policies = absl::PermissionDeniedError("forbidden");
    CHECK(policies() == "skipped: forbidden\n");
  }
}

TEST_CASE("A pod is listed as unpinned only if it was meant to be pinned") {
  ServedObjects server;
  Json& claims = server.Items("/apis/resource.k8s.io/v1/resourceclaims");
  Json& labelled = server.Items("/api/v1/namespaces");
  Json& pod = server.Items("/api/v1/pods")[0] = R"({
    "metadata": {"namespace": "team", "name": "db"},
    "spec": {"nodeName": "worker", "containers": [
      {"name": "app", "resources": {"requests": {"cpu": "2"}, "limits": {"cpu": "2"}}}]},
    "status": {"phase": "Running", "qosClass": "Guaranteed", "containerStatuses": [
      {"name": "app", "state": {"running": {"startedAt": "2026-01-01T00:00:00Z"}}}]}})"_json;
  cluster::PinningScope scope{.daemons = {{"worker", {.auto_claims = true}}},
                              .now = NewYearAt("00:01:00")};
  const auto cause = [&] {
    const std::vector<Json> pods = Must(cluster::ListUnpinnedPods(server, scope));
    return pods.empty() ? "" : TextAt(pods.front(), "cause");
  };
  const Json problems = R"([{"pod": "db", "reason": "CPUsNotPinned", "cause": "no room"}])"_json;
  CHECK(cause().empty());
  labelled[0]["metadata"]["name"] = "team";
  CHECK_THAT(cause(), Contains("due an automatic claim"));

  SECTION("it has only just started") {
    scope.now = NewYearAt("00:00:02");
    CHECK(cause().empty());
  }
  SECTION("the kubelet pins it") {
    scope.standing_by = {"worker"};
    CHECK(cause().empty());
  }
  SECTION("it is on another node") {
    scope.nodes = std::set<std::string>{"a", "b"};
    CHECK(cause().empty());
  }
  SECTION("it asks, where nothing answers") {
    scope.daemons.clear();
    CHECK(cause().empty());
    pod["metadata"]["annotations"]["dra.cpu/exclusive"] = "true";
    CHECK_THAT(cause(), Contains("makes no automatic claims"));
  }
  SECTION("it shows automatic claims") {
    pod["status"]["conditions"][0] = {{"type", "dra.cpu/Pinned"}, {"status", "True"}};
    pod["metadata"]["annotations"]["dra.cpu/status"] = R"({"cpus": "2-3"})";
    CHECK(cause().empty());
    pod["status"]["conditions"][0]["status"] = "False";
    pod["metadata"]["annotations"]["dra.cpu/status"] = Dump({{"problems", problems}});
    CHECK(cause() == "no room");
  }
  SECTION("it has a written claim") {
    Json& claim = claims[0] = SampleAllocation({SampleResult("numa0", 2)});
    claim["metadata"] = {{"namespace", "team"}, {"name", "two"}};
    pod["spec"]["resourceClaims"][0] = {{"name", "cpus"}, {"resourceClaimName", "two"}};
    CHECK(cause() == "no container uses its claim two");
    pod["spec"]["containers"][0]["resources"]["claims"][0]["name"] = "cpus";
    CHECK(cause().empty());
    claim["status"]["devices"][0] = SampleResult("numa0", 2);
    claim["status"]["devices"][0]["data"]["problems"] = problems;
    CHECK(cause() == "no room");
  }
}

TEST_CASE("A workload is found by any of kubectl's names for it, with its unready pods first") {
  ServedObjects server;
  server.objects["/apis/apps/v1/namespaces/team/statefulsets/db"] = R"({"spec": {"selector": {
    "matchLabels": {"app": "db"}, "matchExpressions": [
      {"key": "tier", "operator": "NotIn", "values": ["a", "b"]},
      {"key": "old", "operator": "DoesNotExist"}]}}})"_json;
  const std::string pods = "/api/v1/namespaces/team/pods?labelSelector=";
  server.Items(pods + api::Escape("app=db,tier notin (a,b),!old") + "&") = R"([
    {"metadata": {"name": "db-0"}, "status": {"conditions": [{"type": "Ready", "status": "True"}]}},
    {"metadata": {"name": "db-1"}}])"_json;
  const auto find = [&](const char* name) { return cluster::FindWorkload(server, "team", name); };
  for (const char* name : {"sts/db", "StatefulSet/db", "statefulsets.apps/db"})
    CHECK(Must(find(name)).pods == std::vector<std::string>{"db-1", "db-0"});
  for (const char* name : {"db-7", "pod/db-7", "po/db-7"})
    CHECK(Must(find(name)).pods == std::vector<std::string>{"db-7"});

  server.objects["/apis/batch/v1/namespaces/team/cronjobs/night"]["metadata"]["uid"] = "c";
  Json& jobs = server.Items("/apis/batch/v1/namespaces/team/jobs");
  jobs[0]["metadata"]["uid"] = "other";
  CHECK(Must(find("cj/night")).pods.empty());
  jobs[1] = R"({"metadata": {"uid": "j", "ownerReferences": [{"uid": "c"}]}})"_json;
  server.Items(pods +
               api::Escape("batch.kubernetes.io/controller-uid in (j)"))[0]["metadata"]["name"] =
      "night-1";
  CHECK(Must(find("cj/night")).pods == std::vector<std::string>{"night-1"});

  CHECK_THAT(ErrorOf(find("deploy/db")),
             Contains("no Deployment \"db\"") && Contains("-n NAMESPACE"));
  CHECK_THAT(ErrorOf(find("svc/db")), Contains("deployment, statefulset"));
  for (const char* name : {"", "deploy/", "pod/a/b", ".."})
    CHECK_THAT(ErrorOf(find(name)), Contains("is not a name"));
}

}  // namespace
}  // namespace dra_cpu::testing
