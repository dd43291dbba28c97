#include "driver/prepare/replacement.h"

#include "tests/support/checks.h"
#include "tests/test_node/fake_api.h"

namespace dra_cpu::testing {
namespace {

Json PodOwnedBy(const std::string& api_version, const std::string& kind) {
  Json pod =
      R"({"metadata": {"namespace": "default", "uid": "pod-uid"}, "spec": {"nodeName": "node-1"},
                 "status": {"conditions": [{"type": "PodScheduled"}]}})"_json;
  pod["metadata"]["ownerReferences"].push_back({{"apiVersion", api_version},
                                                {"kind", kind},
                                                {"name", "owner"},
                                                {"uid", "owner-uid"},
                                                {"controller", true}});
  return pod;
}

// Fails the test if the answer is neither yes nor no.
bool IsReplaceable(FakeApi& api, const Json& pod) {
  const absl::Status status = prepare::CheckReplaceable(api, pod);
  if (!absl::IsFailedPrecondition(status)) Must(status);
  return status.ok();
}

TEST_CASE("Only a controller that is known to make a pod again, on any node, allows its deletion") {
  FakeApi api;
  CHECK(IsReplaceable(api, PodOwnedBy("apps/v1", "ReplicaSet")));
  CHECK(IsReplaceable(api, PodOwnedBy("apps/v1", "StatefulSet")));
  CHECK(IsReplaceable(api, PodOwnedBy("v1", "ReplicationController")));
  CHECK_FALSE(IsReplaceable(api, PodOwnedBy("apps/v1", "DaemonSet")));
  CHECK_FALSE(IsReplaceable(api, PodOwnedBy("example.com/v1", "Workflow")));
  CHECK_FALSE(IsReplaceable(api, PodOwnedBy("example.com/v1", "StatefulSet")));
  Json of_group = PodOwnedBy("apps/v1", "StatefulSet");
  of_group["metadata"]["labels"]["leaderworkerset.sigs.k8s.io/name"] = "group";
  CHECK_FALSE(IsReplaceable(api, of_group));
}

TEST_CASE("A Job's pod is deleted only if the Job would not count that") {
  const std::string ignore =
      R"({"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}]})";
  const auto [earlier_rule, replaceable] = GENERATE(table<std::string, bool>({
      {"", true},
      {R"({"action": "FailJob", "onExitCodes": {"operator": "In", "values": [42]}},)", true},
      {R"({"action": "FailJob", "onExitCodes": {"operator": "In", "values": [137]}},)", false},
      {R"({"action": "Count", "onExitCodes": {"operator": "NotIn", "values": [42]}},)", false},
      {R"({"action": "FailJob", "onPodConditions": [{"type": "ConfigIssue"}]},)", true},
      {R"({"action": "FailJob", "onPodConditions": [{"type": "PodScheduled"}]},)", false},
      {R"({"action": "Count", "onPodConditions": [{"type": "DisruptionTarget"}]},)", false},
  }));
  CAPTURE(earlier_rule);
  FakeApi api;
  const std::string path = "/apis/batch/v1/namespaces/default/jobs/owner";
  Json job = {{"metadata", {{"uid", "owner-uid"}}}};
  api.Put(path, job);
  CHECK_FALSE(IsReplaceable(api, PodOwnedBy("batch/v1", "Job")));
  job["spec"]["podFailurePolicy"]["rules"] = Json::parse("[" + earlier_rule + ignore + "]");
  api.Put(path, job);
  CHECK(IsReplaceable(api, PodOwnedBy("batch/v1", "Job")) == replaceable);
}

TEST_CASE("A pod stays if a selector or a volume would send its replacement to the same node") {
  const auto [term, replaceable] = GENERATE(table<std::string, bool>({
      {R"({"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": ["host"]}]})",
       false},
      {R"({"matchExpressions": [{"key": "example.com/node", "operator": "In", "values": ["node-1"]}]})",
       false},
      {R"({"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["node-1"]}]})",
       false},
      {R"({"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": ["a", "b"]}]})",
       true},
      {R"({"matchExpressions": [{"key": "topology.kubernetes.io/zone", "operator": "In", "values": ["a"]}]})",
       true},
  }));
  CAPTURE(term);
  const Json selector = {{"nodeSelectorTerms", Json::array({Json::parse(term)})}};
  FakeApi api;
  Json pod = PodOwnedBy("apps/v1", "StatefulSet");
  SECTION("its own affinity") {
    pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"] =
        selector;
  }
  SECTION("its volume's") {
    pod["spec"]["volumes"] = R"([{"persistentVolumeClaim": {"claimName": "data"}}])"_json;
    api.Put("/api/v1/namespaces/default/persistentvolumeclaims/data",
            R"({"spec": {"volumeName": "disk"}})"_json);
    api.Put("/api/v1/persistentvolumes/disk",
            {{"spec", {{"nodeAffinity", {{"required", selector}}}}}});
  }
  CHECK(IsReplaceable(api, pod) == replaceable);
  pod["spec"]["nodeSelector"]["kubernetes.io/hostname"] = "host";
  CHECK_FALSE(IsReplaceable(api, pod));
}

TEST_CASE("A pod stays if others keep one of its claims on the node") {
  FakeApi api;
  Json pod = PodOwnedBy("apps/v1", "ReplicaSet");
  pod["spec"]["resourceClaims"] = R"([{"name": "gpu", "resourceClaimName": "shared"}])"_json;
  Json claim =
      R"({"status": {"allocation": {"nodeSelector": {}}, "reservedFor": [{"uid": "pod-uid"}]}})"_json;
  const std::string path = "/apis/resource.k8s.io/v1/namespaces/default/resourceclaims/shared";
  api.Put(path, claim);
  CHECK(IsReplaceable(api, pod));
  claim["status"]["reservedFor"].push_back({{"uid", "other-uid"}});
  api.Put(path, claim);
  CHECK_FALSE(IsReplaceable(api, pod));
}

}  // namespace
}  // namespace dra_cpu::testing
