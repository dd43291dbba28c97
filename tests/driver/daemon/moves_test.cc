#include "tests/test_node/test_node.h"

namespace dra_cpu::testing {
namespace {

Json FirstMetadataObject(const TestNode& node, const std::string& file) {
  const std::string text = ReadText(node.paths().metadata_dir() / file);
  return Json::parse(text.substr(0, text.find('\n')));
}

SCENARIO("A NUMA claim moves a socket claim, which moves a machine claim") {
  TestNode node;
  REQUIRE(node.Launch("socket", {{"cpudevsocket001", 3}}) == Cpus("12-14"));
  REQUIRE(node.Launch("machine", {{"cpudevmachine", 4}}) == Cpus("8-11"));

  WHEN("there is room on the other socket") {
    CHECK(node.Launch("numa", {{"cpudevnuma003", 4}}) == Cpus("12-15"));
    THEN("both were re-pinned before the newcomer started") {
      const CpuSet socket = node.runtime.CpusOf("socket");
      CHECK(Cpus("8-11").Contains(socket));
      CHECK(node.runtime.CpusOf("machine").size() == 4);
      CHECK_FALSE(node.runtime.CpusOf("machine").Intersects(socket | Cpus("12-15")));

      CHECK(node.CdiEnv("dra.cpu/cpus=uid-socket_cpus").at("DRA_CPUSET") == socket.ToString());
      const Json metadata = FirstMetadataObject(node, "uid-socket_cpus.json");
      CHECK(metadata["metadata"]["generation"] == 2);
      CHECK(metadata["requests"][0]["devices"][0]["attributes"]["dra.cpu/cpuset"]["string"] ==
            socket.ToString());
      node.ExpectEvent("socket", "CPUsMoved: claim default/socket moved from CPUs 12-14 to " +
                                     socket.ToString());
    }
  }
  WHEN("the last step has nowhere to go") {
    node.Launch("rest", {{"cpudevsocket000", 5}});
    const std::string ledger = ReadText(node.paths().ledger());
    node.Allocate(AllocatedClaim("numa", {{"cpudevnuma003", 4}}));
    THEN("nothing changes at all") {
      CHECK_THAT(ErrorOf(node.Prepare("numa")), Catch::Contains("default/socket"));
      CHECK(ReadText(node.paths().ledger()) == ledger);
      CHECK(node.runtime.Inspect("machine").updates == 0);
    }
  }
  node.ExpectRulesHold();
}

TEST_CASE("A fixed claim stays, and the capacity says so") {
  TestNode node;
  REQUIRE(node.Launch("fixed", {{"cpudevsocket001", 4}}, {{"movable", false}}) == Cpus("12-15"));
  node.Allocate(AllocatedClaim("numa", {{"cpudevnuma003"}}));
  CHECK_THAT(ErrorOf(node.Prepare("numa")), Catch::Contains("default/fixed"));
  node.ExpectRulesHold();
  CHECK(node.Capacity("cpudevnuma003") == "0");
}

TEST_CASE("A fixed wide claim keeps off the room that a pending pod was promised") {
  TestNode node;
  node.Allocate(AllocatedClaim("promised", {{"cpudevnuma003", 4}}));
  node.api.Put("/api/v1/namespaces/default/pods/promised-pod", R"({
    "metadata": {"namespace": "default", "name": "promised-pod", "uid": "pod-uid-promised"},
    "spec": {"resourceClaims": [{"name": "cpus", "resourceClaimName": "promised"}],
             "containers": [{"name": "app", "resources": {"claims": [{"name": "cpus"}]}}]},
    "status": {"phase": "Pending"}})"_json);
  Must(node.Start());
  const Json fixed = {{"movable", false}};

  CHECK(node.Launch("first", {{"cpudevmachine", 2}}, fixed) == Cpus("8-9"));
  CHECK(node.Launch("second", {{"cpudevsocket001", 2}}, fixed) == Cpus("10-11"));
  CHECK(node.api.Count("GET " + api::PathOf(ClaimRef("promised"))) == 1);
  SECTION("which then gets it") {
    Must(node.Prepare("promised"));
    CHECK(node.CpusOfClaim("promised") == Cpus("12-15"));
  }
  SECTION("unless it has nowhere else to go") {
    CHECK(node.Launch("third", {{"cpudevsocket001", 2}}, fixed) == Cpus("12-13"));
  }
}

TEST_CASE("With pinning off, containers are told their CPUs and nothing moves") {
  TestNode node;
  node.Launch("from-before", {{"cpudevsocket001", 4}});
  node.settings.config.pinning = Pinning::kOff;
  Must(node.Start());
  CHECK(node.Launch("a", {{"cpudevnuma001", 4}}) == node.machine.online);
  CHECK(node.runtime.Inspect("a").env.at("DRA_CPUSET") == "4-7");
  node.Allocate(AllocatedClaim("numa", {{"cpudevnuma003"}}));
  CHECK_THAT(ErrorOf(node.Prepare("numa")), Catch::Contains("default/from-before"));
}

}  // namespace
}  // namespace dra_cpu::testing
