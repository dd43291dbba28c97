#include "driver/prepare/allocation.h"
#include "tests/test_node/test_node.h"

namespace dra_cpu::testing {
namespace {

Json StatusDevices(const TestNode& node, const std::string& claim) {
  return At(node.api.Object(api::PathOf(ClaimRef(claim))), "status", "devices");
}

TEST_CASE("A claim's status shows its CPUs beside other drivers' entries, and follows a move") {
  TestNode node;
  const Json foreign = {
      {"driver", "nic.example.com"}, {"pool", "p"}, {"device", "d"}, {"data", {{"future", true}}}};
  Json claim = AllocatedClaim("wide", {{"cpudevsocket001", 4}});
  claim["status"]["devices"].push_back(foreign);
  node.Allocate(claim);
  Must(node.Prepare("wide"));

  REQUIRE(Eventually([&] { return StatusDevices(node, "wide").size() == 2; }));
  CHECK(StatusDevices(node, "wide") == Json::array({foreign, R"({
    "driver": "dra.cpu", "pool": "node-1", "device": "cpudevsocket001", "shareID": "share-0",
    "data": {"cpus": "12-15", "mask": "0xF000", "numaNodes": "3"}})"_json}));

  node.Launch("narrow", {{"cpudevnuma003", 4}});
  CHECK(Eventually([&] { return StatusDevices(node, "wide")[1]["data"]["cpus"] == "8-11"; }));
  CHECK(StatusDevices(node, "wide")[0] == foreign);
}

TEST_CASE("A claim's status shows what its containers have, or that this is unknown") {
  TestNode node(kTwoSockets, {.mixed_shared_set = MixedSharedSet::kPool});
  node.Launch("a", {{"cpudevnuma001", 4}}, {{"shared", "always"}});
  const auto comes_to_show = [&](const char* key, const Json& value) {
    return Eventually([&] { return At(node.StatusData("a"), key) == value; });
  };
  Json container = {{"pod", PodRef("a").name}, {"name", "a"}, {"mixed", true}, {"cpuset", "0-15"}};
  CHECK(comes_to_show("containers", Json::array({container})));
  node.Launch("b", {{"cpudevnuma003", 4}});
  container["cpuset"] = "0-11";
  CHECK(comes_to_show("containers", Json::array({container})));

  node.runtime.Shutdown();
  CHECK(comes_to_show("unknown", "the driver has no connection to the runtime"));
  CHECK_FALSE(node.StatusData("a").contains("containers"));
}

TEST_CASE(
    "A status that is refused is reported until it is written, and one that is lost returns") {
  TestNode node;
  node.api.Forbid("PUT " + api::PathOf(ClaimRef("a")));
  node.Launch("a", {{}});
  REQUIRE(node.clock.AdvanceUntil([&] { return !node.Warnings().empty(); }));
  CHECK_THAT(node.Warnings().at(0), Catch::Contains("cannot write the status"));
  CHECK(node.Scrape().find("\ndra_cpu_claim_statuses_failing 1\n") != std::string::npos);

  node.api.Forbid("");
  CHECK(node.clock.AdvanceUntil([&] { return node.Warnings().empty(); }));
  CHECK(node.StatusData("a").contains("cpus"));

  node.Allocate(AllocatedClaim("a", {{}}));
  CHECK(node.clock.AdvanceUntil([&] { return node.StatusData("a").contains("cpus"); }));
}

TEST_CASE("A status that could not be written is written later") {
  TestNode node;
  node.Allocate(AllocatedClaim("a", {{}}));
  Must(node.Prepare("a"));
  REQUIRE(Eventually([&] { return node.StatusData("a").contains("cpus"); }));
  node.api.FailAll(GENERATE(absl::UnavailableError("down"), absl::AbortedError("conflict"),
                            absl::ResourceExhaustedError("slow down")));
  const auto tries = [&] { return node.api.Count("GET " + api::PathOf(ClaimRef("a"))); };
  const int before = tries();
  node.StartHolder("a");
  REQUIRE(Eventually([&] { return tries() >= before + 4; }));
  REQUIRE_FALSE(node.StatusData("a").contains("containers"));
  node.api.FailAll(absl::OkStatus());
  CHECK(Eventually([&] { return node.StatusData("a").contains("containers"); }));
}

TEST_CASE(
    "A claim that has lost CPUs says so, and its Event is renewed, for as long as that lasts") {
  TestNode node;
  node.Launch("a", {{"cpudevnuma001", 4}});
  node.SetOffline({5});
  const auto problem = [&] {
    return node.StatusData("a").value("/problems/0"_json_pointer, Json());
  };
  REQUIRE(Eventually([&] { return TextAt(problem(), "reason") == "CPUsUnavailable"; }));
  CHECK(TextAt(problem(), "fix") == "recreate its pod");
  node.ExpectEvent("a", "CPUsUnavailable");

  node.clock.Advance(std::chrono::minutes(10));
  CHECK(Eventually([&] {
    return std::ranges::any_of(node.api.Objects("/events"), [](const Json& event) {
      return event["reason"] == "CPUsUnavailable" && event["count"] == 2;
    });
  }));
  node.SetOffline({});
  CHECK(Eventually([&] { return problem().is_null(); }));
}

}  // namespace
}  // namespace dra_cpu::testing
