#include "tests/invariants/invariants.h"

#include "absl/strings/str_join.h"
#include "tests/test_node/test_node.h"

namespace dra_cpu::testing {
namespace {

// So many tests rest on the check that it has to be seen to fail.
TEST_CASE("Each broken rule is reported") {
  TestNode node;
  node.Launch("a", {{"cpudevnuma001", 4}});
  node.ExpectRulesHold();
  NodeFacts facts{.ledger = node.StoredLedger(),
                  .online = node.machine.online,
                  .containers = {{"a", Cpus("4-7"), {"uid-a"}}, {"plain", Cpus("0-3")}},
                  .live_claim_uids = {"uid-a"},
                  .slices = node.api.Objects(kSlicesPath)};
  REQUIRE(BrokenRules(facts).empty());
  const auto expect = [&](const std::string& breach) {
    CHECK_THAT(absl::StrJoin(BrokenRules(facts), "\n"), Catch::Contains(breach));
  };

  SECTION("a second owner") {
    facts.ledger["twin"] = facts.ledger.at("uid-a");
    expect("two owners for CPUs 4-7");
  }
  SECTION("an intruder") {
    facts.containers[1].cpus.Add(4);
    expect("plain is on taken CPUs 4");
  }
  SECTION("an intruder on a claim that has no container yet") {
    facts.containers = {{"plain", Cpus("0-4")}};
    expect("plain is on taken CPUs 4");
  }
  SECTION("a holder on both threads of a core, where it is to use one") {
    model::Claim claim = *facts.ledger.at("uid-a");
    claim.grants[0].options.one_thread = true;
    facts.ledger["uid-a"] = std::make_shared<const model::Claim>(claim);
    facts.cores = node.machine.cores;
    expect("a runs on 4-7");
    facts.containers[0].cpus = {4, 6};
    CHECK(BrokenRules(facts).empty());
  }
  SECTION("a holder elsewhere") {
    facts.containers[0].cpus = {9};
    expect("a runs on 9");
  }
  SECTION("a forgotten grant") {
    facts.ledger.clear();
    expect("forgotten");
    expect("cpudevmachine offers 11");
  }
  SECTION("a leaked grant") {
    facts.live_claim_uids.clear();
    expect("leaked");
  }
  SECTION("too much on offer") {
    facts.slices[0]["spec"]["devices"][0]["capacity"]["dra.cpu/cpu"]["value"] = "15";
    expect("cpudevmachine offers 15");
  }
  SECTION("a missing slice") {
    facts.slices.pop_back();
    expect("incomplete pool");
  }
}

}  // namespace
}  // namespace dra_cpu::testing
