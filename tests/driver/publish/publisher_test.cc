#include "tests/test_node/test_node.h"

namespace dra_cpu::testing {
namespace {

std::string CpuSlicePath() { return std::string(kSlicesPath) + "/node-1-dra.cpu-0"; }

TEST_CASE("Capacity follows each Prepare and Unprepare") {
  TestNode node;
  node.Launch("a", {{"cpudevnuma001", 3}});
  node.ExpectRulesHold();
  CHECK(node.Capacity("cpudevnuma001") == "4");
  CHECK(node.Capacity("cpudevsocket000") == "4");
  CHECK(node.Capacity("cpudevmachine") == "12");
  CHECK(node.Capacity("budgetmachine") == "15");
  node.Finish("a");
  CHECK(Eventually([&] { return node.Capacity("cpudevmachine") == "15"; }));
}

TEST_CASE("Changes made while a write is under way share the next one") {
  TestNode node;
  for (const char* claim : {"a", "b", "c", "d", "e"}) node.Launch(claim, {{"cpudevsocket001"}});
  node.ExpectRulesHold();
  const int writes = node.api.Count("PUT " + CpuSlicePath());
  node.api.Hang(true);
  for (const char* claim : {"a", "b", "c", "d", "e"}) node.Finish(claim);
  node.api.Hang(false);
  node.ExpectRulesHold();
  CHECK(node.api.Count("PUT " + CpuSlicePath()) <= writes + 2);
}

SCENARIO("The slices come back whatever happens to them") {
  TestNode node;
  node.ExpectRulesHold();

  WHEN("one is deleted") { node.api.Erase(CpuSlicePath()); }
  WHEN("one is edited") {
    Json slice = node.api.Object(CpuSlicePath());
    slice["spec"]["devices"].erase(0);
    node.api.Put(CpuSlicePath(), slice);
  }
  WHEN("another driver of the same name left one") {
    Json slice = node.api.Object(CpuSlicePath());
    slice["metadata"] = {{"name", "leftover"}};
    slice["spec"]["pool"]["generation"] = 7;
    node.api.Put(std::string(kSlicesPath) + "/leftover", slice);
  }
  WHEN("one is deleted during an outage") {
    node.api.FailAll(absl::UnavailableError("down"));
    node.api.Erase(CpuSlicePath());
    const int calls = node.api.Count("");
    node.api.FailNextWrite(absl::ResourceExhaustedError("too many requests"));
    node.api.FailAll(absl::OkStatus());
    REQUIRE(Eventually([&] { return node.api.Count("") > calls; }));
  }
  WHEN("the watch has gone silent, so that a write conflicts") {
    node.api.MuteWatches(true);
    node.api.Put(CpuSlicePath(), node.api.Object(CpuSlicePath()));
    node.Launch("a", {{"cpudevnuma001", 2}});
  }
  node.ExpectRulesHold();
}

TEST_CASE("A recreated Node becomes the slices' owner") {
  TestNode node;
  node.ExpectRulesHold();
  node.api.Erase("/api/v1/nodes/node-1");
  node.api.Erase(CpuSlicePath());
  REQUIRE(Eventually(
      [&] { return node.Problem("slices").find("there is no Node node-1") != std::string::npos; }));

  node.api.Put("/api/v1/nodes/node-1", {{"metadata", {{"uid", "second-life"}}}});
  node.ExpectRulesHold();
  for (const Json& slice : node.api.Objects(kSlicesPath)) {
    CHECK(slice["metadata"]["ownerReferences"][0]["uid"] == "second-life");
  }
}

TEST_CASE("Turning the gate on needs no restart of the driver") {
  TestNode node(kTwoSockets, {}, TestNode::Boot::kLater);
  node.api.SetGates({.consumable_capacity = false});
  Must(node.Start());
  REQUIRE(Eventually(
      [&] { return node.Problem("slices").find("DRAConsumableCapacity") != std::string::npos; }));
  REQUIRE(Eventually([&] { return node.api.watches_begun() > 0; }));
  // Behind a load balancer, a restart shows only as the end of a watch.
  node.api.SetGates({}, GENERATE(absl::UnavailableError("connection reset"), absl::OkStatus()));
  CHECK(Eventually([&] { return node.Problem("slices").empty(); }));
  CHECK(node.Device("cpudevmachine")["allowMultipleAllocations"] == true);
}

}  // namespace
}  // namespace dra_cpu::testing
