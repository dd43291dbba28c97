#include "tests/test_node/test_node.h"

namespace dra_cpu::testing {
namespace {

SCENARIO("CPUs are withdrawn from under live claims") {
  TestNode node;
  REQUIRE(node.Launch("numa", {{"cpudevnuma001", 2}}) == Cpus("4-5"));
  REQUIRE(node.Launch("socket", {{"cpudevsocket001", 2}}) == Cpus("12-13"));
  REQUIRE(node.Launch("fixed", {{"cpudevnuma002", 2}}, {{"movable", false}}) == Cpus("8-9"));
  node.StartContainer({.id = "plain"});
  const CpuSet withdrawn = {0, 5, 9, 13};

  bool offline = true;
  WHEN("they go offline") { node.SetOffline(withdrawn); }
  WHEN("they go offline while the daemon is down") {
    node.Stop();
    node.SetOffline(withdrawn);
    Must(node.Start());
  }
  WHEN("they become reserved") {
    offline = false;
    node.settings.config.reserved_cpus = withdrawn;
    Must(node.Start());
  }

  node.ExpectEvent("socket", "CPUsMoved");
  node.ExpectEvent("numa",
                   offline ? "CPUsMoved" : "CPUsUnavailable: claim default/numa holds CPUs 5,");
  node.ExpectEvent("fixed", "CPUsUnavailable: claim default/fixed holds CPUs 9,");
  node.ExpectRulesHold();
  CHECK(node.CpusOfClaim("numa") == Cpus(offline ? "4,6" : "4-5"));
  CHECK(node.CpusOfClaim("fixed") == Cpus("8-9"));
  CHECK(node.CpusOfClaim("socket").size() == 2);
  CHECK_FALSE(node.CpusOfClaim("socket").Intersects(withdrawn));
  CHECK(Eventually([&] { return !node.runtime.CpusOf("plain").Intersects(withdrawn); }));
  CHECK(node.daemon().Describe().floor == CpuSet{1});
  CHECK(node.Warnings().size() == (offline ? 1 : 2));
  CHECK_THAT(node.kubelet().Health().at("cpudevnuma002"), Catch::Contains("claimed CPUs 9"));
  CHECK(node.kubelet().Health().at("cpudevsocket001") == "healthy");

  node.Finish("fixed");
  CHECK(Eventually([&] { return node.kubelet().Health().at("cpudevnuma002") == "healthy"; }));
}

TEST_CASE("A CPU that comes back is its claim's again") {
  TestNode node;
  node.Launch("a", {{"cpudevnuma001", 4}});
  node.SetOffline({5});
  REQUIRE(Eventually([&] { return node.runtime.CpusOf("a") == Cpus("4,6-7"); }));
  node.SetOffline({});
  node.ExpectRulesHold();
  CHECK(node.runtime.CpusOf("a") == Cpus("4-7"));
  CHECK(node.Warnings().empty());
}

TEST_CASE("A claim with nowhere to go moves as soon as there is room") {
  TestNode node;
  node.Launch("wide", {{"cpudevsocket001", 4}});
  node.Launch("narrow", {{"cpudevnuma003", 4}});
  node.SetOffline({8});
  node.ExpectEvent("wide", "CPUsUnavailable");
  node.Finish("narrow");
  CHECK_FALSE(node.CpusOfClaim("wide").Contains(8));
  node.ExpectRulesHold();
}

TEST_CASE("A newly configured floor gets its CPUs from the claim that held them") {
  TestNode node;
  const CpuSet held = node.Launch("a", {{"cpudevsocket001", 2}});
  node.settings.config.shared_cpus = held;
  Must(node.Start());
  node.ExpectRulesHold();
  CHECK(node.daemon().Describe().floor == held);
  CHECK_FALSE(node.runtime.CpusOf("a").Intersects(held));
}

TEST_CASE("A floor that has to be on a claim's CPU is reported") {
  TestNode node;
  node.Launch("a", {{"cpudevmachine", 15}});
  node.StartContainer({.id = "plain"});
  node.settings.config.reserved_cpus = {0};
  Must(node.Start());
  const auto violations = node.Status().With(model::Severity::kError);
  REQUIRE(violations.size() == 1);
  CHECK_THAT(violations[0].Message(), Catch::Contains("container a shares CPUs 1 with container") &&
                                          Catch::Contains("no other CPU is left"));
}

}  // namespace
}  // namespace dra_cpu::testing
