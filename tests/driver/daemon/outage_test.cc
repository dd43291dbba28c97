#include "tests/test_node/test_node.h"

namespace dra_cpu::testing {
namespace {

TEST_CASE("Pinning and Unprepare go on while the API server hangs") {
  TestNode node;
  node.Launch("leaver", {{"cpudevnuma001", 4}});
  node.Allocate(AllocatedClaim("starter", {{"cpudevnuma002", 4}}));
  Must(node.Prepare("starter"));

  node.api.Hang(true);
  node.StartHolder("starter");
  node.StartContainer({.id = "plain"});
  CHECK(node.runtime.CpusOf("starter") == Cpus("8-11"));
  CHECK(node.runtime.CpusOf("plain") == Cpus("0-3,12-15"));
  node.Finish("leaver");
  CHECK(Eventually([&] { return node.runtime.CpusOf("plain") == Cpus("0-7,12-15"); }));

  node.api.Hang(false);
  node.ExpectRulesHold();
}

TEST_CASE("In an outage a daemon restarts, repeats known grants, and has new ones wait") {
  TestNode node;
  node.Launch("known", {{}});
  node.Allocate(AllocatedClaim("new", {{}}));
  const absl::Status error = GENERATE(absl::UnavailableError("connection refused"),
                                      absl::ResourceExhaustedError("too many requests"),
                                      absl::PermissionDeniedError("forbidden"));
  node.api.FailAll(error);
  Must(node.Start());
  CHECK(node.Prepare("known").ok());
  CHECK_THAT(ErrorOf(node.Prepare("new")),
             Catch::Contains("API server") &&
                 Catch::EndsWith(absl::IsPermissionDenied(error) ? "ClusterRole and its binding do"
                                                                 : "the kubelet tries again"));
  CHECK_FALSE(node.Problem("slices").empty());

  node.api.FailAll(absl::OkStatus());
  CHECK(node.Prepare("new").ok());
  node.ExpectRulesHold();
}

TEST_CASE("A Prepare needs the runtime, names its socket, and keeps its CPUs for the next try") {
  TestNode node(kTwoSockets, {}, TestNode::Boot::kLater);
  node.runtime.Shutdown();
  Must(node.Start());
  node.Allocate(AllocatedClaim("a", {{}}));
  REQUIRE_FALSE(node.Problem("runtime").empty());
  const prepare::Call long_ago{.began = node.clock.Now() - std::chrono::minutes(1)};
  CHECK_THAT(ErrorOf(node.daemon().handler().Prepare(ClaimRef("a"), long_ago)),
             Catch::Contains(node.paths().nri_socket) && Catch::Contains("waiting can help"));
  const CpuSet granted = node.CpusOfClaim("a");
  CHECK_FALSE(granted.empty());
  CHECK_FALSE(node.daemon().handler().Prepare(ClaimRef("a"), long_ago).ok());
  CHECK_THAT(node.Problem("runtime"), Catch::Contains(node.paths().nri_socket));

  node.runtime.Listen();
  REQUIRE(Eventually([&] { return node.Problem("runtime").empty(); }));
  CHECK(node.Prepare("a").ok());
  CHECK(node.CpusOfClaim("a") == granted);
}

}  // namespace
}  // namespace dra_cpu::testing
