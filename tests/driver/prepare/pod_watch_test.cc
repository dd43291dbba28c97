#include "driver/api/pod_reader.h"
#include "tests/test_node/test_node.h"

namespace dra_cpu::testing {
namespace {

TEST_CASE("The pods count as followed again once a busy server lets the watch go on") {
  FakeApi api;
  const TestClock clock;
  model::Board board;
  const api::PodWatch pods(api, board, clock, kNodeName);
  REQUIRE(Eventually([&] { return api.watches_begun() > 0; }));
  api.SetGates({}, absl::ResourceExhaustedError("too many requests"));
  REQUIRE(Eventually([&] { return !pods.follows(); }));
  api.Put("/api/v1/namespaces/default/pods/new", {{"metadata", {{"name", "new"}}}});
  CHECK(Eventually([&] { return pods.follows(); }));
}

TEST_CASE("A pod's CPU limit is the one that the kubelet gives its cgroup") {
  const auto [spec, millis] = GENERATE(table<std::string, int>({
      {R"({"containers": [{"name": "a", "resources": {"limits": {"cpu": 1}}}, {"name": "b"}]})", 0},
      {R"({"containers": [{"name": "a", "resources": {"limits": {"cpu": 1}}}],
           "initContainers": [{"name": "b", "resources": {"limits": {"cpu": 3}}}]})",
       3000},
      {R"({"containers": [{"name": "a", "resources": {"limits": {"cpu": 1}}}], "overhead": {"cpu": "250m"},
           "initContainers": [{"name": "b", "restartPolicy": "Always", "resources": {"limits": {"cpu": 3}}}]})",
       4250},
      {R"({"containers": [{"name": "a"}], "resources": {"limits": {"cpu": 2}}})", 2000},
  }));
  CHECK(api::ReadPod({{"spec", Json::parse(spec)}}).limit_millis == millis);
}

}  // namespace
}  // namespace dra_cpu::testing
