#include "tests/test_node/test_node.h"

namespace dra_cpu::testing {
namespace {

TEST_CASE("With uncoveredClaims: refuse, a pod's request must cover all its claims") {
  const auto [spec, covered] = GENERATE(table<std::string, int>({
      {R"({"containers": [{"resources": {"requests": {"cpu": "100m"}}}]})", 0},
      {R"({"containers": [{"resources": {"requests": {"cpu": "3999m"}}}]})", 1},
      {R"({"resources": {"requests": {"cpu": 4}}})", 2},
      {R"({"initContainers": [{"resources": {"requests": {"cpu": 2}}}],
           "containers": [{"resources": {"requests": {"cpu": 2}}}]})",
       1},
      {R"({"initContainers": [{"restartPolicy": "Always", "resources": {"requests": {"cpu": 2}}}],
           "containers": [{"resources": {"requests": {"cpu": 2}}}]})",
       2},
  }));
  CAPTURE(spec);
  TestNode node(kTwoSockets, {.uncovered_claims = UncoveredClaims::kRefuse});
  const model::ObjectRef pod = PodRef("both");
  node.api.Put("/api/v1/namespaces/default/pods/" + pod.name,
               {{"metadata", {{"namespace", "default"}, {"name", pod.name}, {"uid", pod.uid}}},
                {"spec", Json::parse(spec)}});
  for (const int index : {0, 1}) {
    const std::string name = "claim" + std::to_string(index);
    Json claim = AllocatedClaim(name, {{"cpudevmachine", 2}});
    claim["status"]["reservedFor"][0].update({{"name", pod.name}, {"uid", pod.uid}});
    node.Allocate(claim);
    const PrepareResult result = node.Prepare(name);
    REQUIRE(result.ok() == (index < covered));
    if (!result.ok()) CHECK_THAT(ErrorOf(result), Catch::Contains("request at least"));
  }
  CHECK(std::ssize(node.StoredLedger()) == covered);
}

TEST_CASE("With uncoveredClaims: refuse, a claim whose pod cannot be read waits") {
  TestNode node(kTwoSockets, {.uncovered_claims = UncoveredClaims::kRefuse});
  node.Allocate(AllocatedClaim("unseen", {{}}));
  CHECK_THAT(ErrorOf(node.Prepare("unseen")),
             Catch::Contains("has not seen that pod") && Catch::Contains("waiting can help"));
}

TEST_CASE("The pods of a claim that is reserved for a PodGroup are found") {
  const int request = GENERATE(1, 2);
  TestNode node(kTwoSockets, {.uncovered_claims = UncoveredClaims::kRefuse});
  const model::ObjectRef ref = PodRef("group");
  Json pod =
      R"({"spec": {"resourceClaims": [{"name": "cpus", "resourceClaimName": "group"}]}})"_json;
  pod["metadata"] = {{"namespace", "default"}, {"name", ref.name}, {"uid", ref.uid}};
  pod["spec"]["resources"]["requests"]["cpu"] = request;
  node.api.Put("/api/v1/namespaces/default/pods/" + ref.name, pod);
  Json claim = AllocatedClaim("group", {{"cpudevmachine", 2}});
  claim["status"]["reservedFor"][0] = {
      {"apiGroup", "scheduling.k8s.io"}, {"resource", "podgroups"}, {"uid", "group-uid"}};
  node.Allocate(claim);
  if (request == 1) {
    CHECK_THAT(ErrorOf(node.Prepare("group")), Catch::Contains("requests 1000m"));
  } else {
    Must(node.Prepare("group"));
    CHECK(node.StoredLedger().begin()->second->pods == std::vector{ref});
  }
}

}  // namespace
}  // namespace dra_cpu::testing
