#include "driver/base/status.h"
#include "driver/ledger/claim_files.h"
#include "tests/test_node/test_node.h"

namespace dra_cpu::testing {
namespace {

TEST_CASE("What is deleted from the node is back after one period of the loop") {
  TestNode node;
  node.Launch("a", {{}});
  const model::Claim claim = *node.StoredLedger().begin()->second;
  const Paths& paths = node.paths();
  const std::vector<std::filesystem::path> files = {
      ledger::SpecPath(paths, claim), ledger::MetadataPath(paths, claim, claim.grants[0]),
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
  REQUIRE(
      Eventually(all_exist, prepare::LedgerSync::kPeriod / 2));  // Before real time brings another.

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
    return !node.Status().With(model::Severity::kError).empty();
  }));
  CHECK_THAT(node.Scrape(), Catch::Contains("\ndra_cpu_exclusivity_violations 1\n"));
  node.ExpectEvent(
      "a", "CPUsNotExclusive: container a shares CPUs 4-7 with container default/pod/intruder");
  const auto reason = [&] {
    return node.StatusData("a").value("/problems/0/reason"_json_pointer, "");
  };
  CHECK(Eventually([&] { return reason() == "CPUsNotExclusive"; }));

  CHECK(node.clock.AdvanceUntil([&] { return reason().empty(); }));
  CHECK_THAT(node.Scrape(), Catch::Contains("\ndra_cpu_exclusivity_violations 0\n"));
}

TEST_CASE("A holder is told of each container that a repair has moved off its CPUs") {
  TestNode node;
  node.StartContainer({.id = "early"});
  node.Launch("a", {{"cpudevnuma001", 4}});
  Must(node.Start());
  CHECK(node.Status().intrusions == 0);

  if (GENERATE(false, true)) {
    node.Stop();
    node.StartContainer({.id = "late"});
    Must(node.Start());
    REQUIRE(node.clock.AdvanceUntil([&] { return node.Status().intrusions > 0; }));
    node.ExpectEvent(
        "a", "CPUsWereShared: container a shared CPUs 4-7 with container default/pod/late from");
  } else {
    REQUIRE(Eventually([&] { return node.runtime.Inspect("early").stored_cpus == "0-3,8-15"; }));
    node.runtime.SetCgroupCpus("early", Cpus("0-5"));
    node.Status();
    node.ExpectEvent(
        "a", "CPUsWereShared: container a shared CPUs 4-5 with container default/pod/early from");
  }
  CHECK_THAT(node.Scrape(), Catch::Contains("\ndra_cpu_intrusions_total 1\n"));
}

TEST_CASE("The metrics do not say that all is well while containers cannot be seen") {
  TestNode node;
  node.Launch("a", {{}});
  const auto counts_violations = [&] {
    return node.Scrape().find("\ndra_cpu_exclusivity_violations ") != std::string::npos;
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
  CHECK_THAT(node.Warnings().at(0), Catch::Contains("lacks CPUs 12-15"));

  Must(Disk().Replace(kubepods, "0-15\n"));
  CHECK(node.clock.AdvanceUntil([&] { return node.Capacity("cpudevmachine") == "15"; }));
  CHECK(node.runtime.CpusOf("plain") == Cpus("0-15"));
}

TEST_CASE("A warning that lasts is one Event with a count, and a new one if that has expired") {
  TestNode node;
  node.Launch("a", {{}});
  const auto count_becomes = [&](int count) {
    return Eventually([&] {
      const std::vector<Json> events = node.api.Objects("/events");
      return events.size() == 1 && events[0]["reason"] == "CPURequestBelowClaim" &&
             events[0]["count"] == count;
    });
  };
  REQUIRE(count_becomes(1));
  node.clock.Advance(std::chrono::minutes(10));
  REQUIRE(count_becomes(2));

  node.api.Erase("/api/v1/namespaces/default/events/" +
                 TextAt(node.api.Objects("/events").at(0), "metadata", "name"));
  node.clock.Advance(std::chrono::minutes(10));
  CHECK(count_becomes(3));
}

TEST_CASE("The slices wait for the kubelet to register the driver, but not for ever") {
  TestNode node(kTwoSockets, {}, TestNode::Boot::kLater);
  Must(node.StartUnregistered());
  CHECK_THAT(node.Problem("slices"), Catch::Contains("wait for the kubelet"));
  CHECK(node.api.Count(std::string("GET ") + kSlicesPath) == 0);
  SECTION("it does") { node.Register(); }
  SECTION("it is down") { node.clock.Advance(prepare::LedgerSync::kPeriod); }
  CHECK(Eventually([&] { return node.Capacity("cpudevmachine") == "15"; }));
}

TEST_CASE("Without the right to read pods, the daemon works and says what it lacks") {
  TestNode node(kTwoSockets, {}, TestNode::Boot::kLater);
  node.api.Forbid("GET /api/v1/pods");
  Must(node.Start());
  CHECK(node.Launch("a", {{"cpudevnuma001", 4}}) == Cpus("4-7"));
  CHECK(Eventually([&] { return node.Status().conditions.Unmet().empty(); }));
  CHECK_THAT(node.Status().conditions.pods, Catch::Contains("list and watch on pods"));
}

}  // namespace
}  // namespace dra_cpu::testing
