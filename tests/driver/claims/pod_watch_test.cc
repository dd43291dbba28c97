#include "tests/test_node/test_node.h"

namespace dra_cpu::testing {
namespace {

TEST_CASE("The pods count as followed again once a busy server lets the watch go on") {
  FakeApi api;
  const TestClock clock;
  const claims::PodWatch pods(api, clock, kNodeName);
  REQUIRE(Eventually([&] { return api.watches_begun() > 0; }));
  api.SetGates({}, absl::ResourceExhaustedError("too many requests"));
  REQUIRE(Eventually([&] { return !pods.status().ok(); }));
  api.Put("/api/v1/namespaces/default/pods/new", {{"metadata", {{"name", "new"}}}});
  CHECK(Eventually([&] { return pods.status().ok(); }));
}

}  // namespace
}  // namespace dra_cpu::testing
