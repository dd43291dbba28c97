#include "driver/claims/allocation.h"
#include "tests/test_node/test_node.h"

namespace dra_cpu::testing {
namespace {

Json StatusDevices(const TestNode& node, const std::string& claim) {
  return At(node.api.Object(claims::PathOf(ClaimRef(claim))), "status", "devices");
}

TEST_CASE("A claim's status shows its CPUs beside other drivers' entries, and follows a move") {
  TestNode node;
  const Json foreign = {{"driver", "nic.example.com"}, {"data", {{"future", true}}}};
  Json claim = AllocatedClaim("wide", {{"cpudevsocket001", 4}});
  claim["status"]["devices"].push_back(foreign);
  node.Allocate(claim);
  Must(node.Prepare("wide"));

  REQUIRE(Eventually([&] { return StatusDevices(node, "wide").size() == 2; }));
  CHECK(StatusDevices(node, "wide") == Json::array({foreign, R"({
    "driver": "dra.cpu", "pool": "node-1", "device": "cpudevsocket001", "shareID": "share-0",
    "data": {"cpus": "8-11", "mask": "0x0F00", "numaNodes": "2"}})"_json}));

  node.Launch("narrow", {{"cpudevnuma002", 4}});
  CHECK(Eventually([&] { return StatusDevices(node, "wide")[1]["data"]["cpus"] == "12-15"; }));
  CHECK(StatusDevices(node, "wide")[0] == foreign);
}

TEST_CASE("A status that could not be written is written later") {
  TestNode node;
  node.Allocate(AllocatedClaim("a", {{}}));
  Must(node.Prepare("a"));
  const int calls = node.api.Count("GET " + claims::PathOf(ClaimRef("a")));
  node.api.FailAll(GENERATE(absl::UnavailableError("down"), absl::AbortedError("conflict"),
                            absl::ResourceExhaustedError("slow down")));
  Eventually([&] {
    return node.api.Count("GET " + claims::PathOf(ClaimRef("a"))) > calls + 1 ||
           !StatusDevices(node, "a").empty();
  });
  node.api.FailAll(absl::OkStatus());
  CHECK(Eventually([&] { return StatusDevices(node, "a").size() == 1; }));
}

}  // namespace
}  // namespace dra_cpu::testing
