#include "driver/base/status.h"
#include "driver/state/claim_files.h"
#include "tests/test_node/test_node.h"

namespace dra_cpu::testing {
namespace {

TEST_CASE("What is deleted from the node is back after one period of the loop") {
  TestNode node;
  node.Launch("a", {{}});
  const state::Claim claim = *node.StoredLedger().begin()->second;
  const Paths& paths = node.paths();
  const std::vector<std::filesystem::path> files = {
      state::SpecPath(paths, claim), state::MetadataPath(paths, claim, claim.grants[0]),
      paths.launcher(), paths.live_files_dir() / "a/cpuset",
      GENERATE(true, false) ? paths.registration_socket() : paths.service_socket()};
  const auto all_exist = [&] {
    // Both sockets are made anew, the one for registration last.
    return std::ranges::all_of(files, [](const auto& file) { return exists(file); }) &&
           exists(paths.registration_socket());
  };
  REQUIRE(Eventually(all_exist));
  for (const std::filesystem::path& file : files) remove(file);
  node.clock.Advance(enforce::Loop::kPeriod);
  REQUIRE(Eventually(all_exist, enforce::Upkeep::kPeriod / 2));  // Before real time brings another.

  CHECK_THAT(node.Problem("kubelet"), Catch::Contains("has not registered"));
  node.Register();
  CHECK(node.Problem("kubelet").empty());
  CHECK(node.Prepare("a").ok());
}

TEST_CASE("What cannot be repaired shows on the pod, in the claim and in the metrics") {
  TestNode node;
  node.StartContainer({.id = "intruder"});
  node.Launch("a", {{"cpudevnuma001", 4}});
  REQUIRE(Eventually([&] {
    node.runtime.SetCgroupCpus("intruder", node.machine.online);
    return !node.daemon().Describe().runtime.violations.empty();
  }));
  CHECK_THAT(node.metrics.Scrape(node.daemon().vitals()),
             Catch::Contains("\ndra_cpu_exclusivity_violations 1\n"));
  node.ExpectEvent(
      "a", "CPUsNotExclusive: container a shares CPUs 4-7 with container default/pod/intruder");
  const auto reason = [&] {
    return node.StatusData("a").value("/problems/0/reason"_json_pointer, "");
  };
  CHECK(Eventually([&] { return reason() == "CPUsNotExclusive"; }));

  CHECK(node.clock.AdvanceUntil([&] { return reason().empty(); }));
  CHECK_THAT(node.metrics.Scrape(node.daemon().vitals()),
             Catch::Contains("\ndra_cpu_exclusivity_violations 0\n"));
}

TEST_CASE("The metrics do not say that all is well while containers cannot be seen") {
  TestNode node;
  node.Launch("a", {{}});
  const auto counts_violations = [&] {
    return node.metrics.Scrape(node.daemon().vitals()).find("\ndra_cpu_exclusivity_violations ") !=
           std::string::npos;
  };
  REQUIRE(counts_violations());
  node.runtime.Shutdown();
  CHECK(Eventually([&] { return !counts_violations(); }));
  node.runtime.Listen();
  CHECK(node.clock.AdvanceUntil(counts_violations));
}

TEST_CASE("Only the CPUs of the kubepods cgroup are offered and shared") {
  TestNode node(kTwoSockets, {}, TestNode::Boot::kLater);
  const auto kubepods = node.paths().host_root / "sys/fs/cgroup/kubepods/cpuset.cpus.effective";
  WriteText(kubepods, "0-11\n");
  node.StartContainer({.id = "earlier"});
  Must(node.Start());
  node.StartContainer({.id = "plain"});
  CHECK(node.runtime.CpusOf("plain") == Cpus("0-11"));
  CHECK(Eventually([&] { return node.Capacity("cpudevmachine") == "11"; }));
  CHECK_THAT(node.daemon().Describe().warnings.at(0), Catch::Contains("lacks CPUs 12-15"));

  Must(Disk().Replace(kubepods, "0-15\n"));
  CHECK(node.clock.AdvanceUntil([&] { return node.Capacity("cpudevmachine") == "15"; }));
  CHECK(node.runtime.CpusOf("plain") == Cpus("0-15"));
}

TEST_CASE("A warning that repeats is one Event with a count, or more where it may not be updated") {
  TestNode node;
  node.Launch("a", {{}});
  const auto counts = [&] {
    std::vector<int> all;
    for (const Json& event : node.api.Objects("/events")) {
      if (event["reason"] == "CPURequestBelowClaim") all.push_back(event["count"]);
    }
    return all;
  };
  const auto restart = [&] {
    node.RemoveContainer("a");
    node.StartHolder("a");
  };
  REQUIRE(Eventually([&] { return counts() == std::vector{1}; }));
  for (int i = 1; i < 20; ++i) restart();
  CHECK(Eventually([&] { return counts() == std::vector{20}; }));

  node.api.Forbid("PUT /api/v1/namespaces/default/events");
  restart();
  CHECK(Eventually([&] { return counts() == std::vector{20, 21}; }));
}

TEST_CASE("The slices wait for the kubelet to register the driver, but not for ever") {
  TestNode node(kTwoSockets, {}, TestNode::Boot::kLater);
  Must(node.StartUnregistered());
  CHECK_THAT(node.Problem("slices"), Catch::Contains("wait for the kubelet"));
  CHECK(node.api.Count(std::string("GET ") + kSlicesPath) == 0);
  SECTION("it does") { node.Register(); }
  SECTION("it is down") { node.clock.Advance(enforce::Upkeep::kPeriod); }
  CHECK(Eventually([&] { return node.Capacity("cpudevmachine") == "15"; }));
}

TEST_CASE("Without the right to read pods, the daemon works and says what it lacks") {
  TestNode node(kTwoSockets, {}, TestNode::Boot::kLater);
  node.api.Forbid("GET /api/v1/pods");
  Must(node.Start());
  CHECK(node.Launch("a", {{"cpudevnuma001", 4}}) == Cpus("4-7"));
  CHECK(Eventually([&] { return node.daemon().vitals().ready; }));
  CHECK_THAT(node.daemon().Describe().pods_problem, Catch::Contains("list and watch on pods"));
}

}  // namespace
}  // namespace dra_cpu::testing
