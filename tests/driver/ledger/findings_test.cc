#include "driver/ledger/findings.h"

#include "tests/support/checks.h"
#include "tests/support/machines.h"

namespace dra_cpu::testing {
namespace {

std::shared_ptr<const ledger::Layout> FourNodesOfFour() {
  return Must(ledger::MakeLayout(MakeMachine({.sockets = 4}), {}));
}

std::string TextOf(const std::optional<model::Finding>& finding) {
  return finding ? finding->Message() : "";
}

TEST_CASE("A device without CPUs is a miss, and so is an uneven spread after a move") {
  const auto layout = FourNodesOfFour();
  model::Claim claim{.grants = {{.request = "cpus",
                                 .holding = {.cpus = Cpus("4-7"),
                                             .preferred = Cpus("4-11"),
                                             .divided = {{Cpus("4-7")}, {Cpus("8-11")}}}}}};
  allocator::Holding& holding = claim.grants[0].holding;
  CHECK_THAT(TextOf(FindMisalignment(*layout, claim)), Catch::Contains("next to CPUs 8-11;"));
  holding.cpus = Cpus("4-5,8-9");
  CHECK(TextOf(FindMisalignment(*layout, claim)).empty());

  holding = {
      .cpus = Cpus("1,4,8,12"), .preferred = Cpus("4-7"), .spread = allocator::Spread::kNuma};
  CHECK(TextOf(FindMisalignment(*layout, claim)).empty());
  CHECK(TextOf(FindUnevenSpread(*layout, claim)).empty());
  holding.cpus = Cpus("1-2,8,12");
  CHECK_THAT(TextOf(FindMisalignment(*layout, claim)), Catch::Contains("next to CPUs 4-7;"));
  CHECK_THAT(TextOf(FindUnevenSpread(*layout, claim)), Catch::Contains("has 2+0+1+1 CPUs"));
}

TEST_CASE("A claim is warned of exactly the requests that are not next to its devices") {
  const auto layout = FourNodesOfFour();
  model::Claim claim{
      .ref = {"team", "db"},
      .grants = {{.request = "near", .holding = {.cpus = Cpus("4-5"), .preferred = Cpus("4-7")}},
                 {.request = "anywhere", .holding = {.cpus = Cpus("1")}}}};
  CHECK(TextOf(FindMisalignment(*layout, claim)).empty());

  claim.grants.push_back(
      {.request = "far", .holding = {.cpus = Cpus("7-8"), .preferred = Cpus("4-7")}});
  CHECK(TextOf(FindMisalignment(*layout, claim)) ==
        "claim team/db got CPUs 7-8 for request far, though its devices or memory are next to CPUs "
        "4-7; to insist, "
        "add a matchAttribute constraint on resource.kubernetes.io/numaNode");

  claim.grants[0].holding.cpus = Cpus("5,9");
  ++claim.generation;
  CHECK_THAT(TextOf(FindMisalignment(*layout, claim)),
             Catch::Contains("was moved and now has CPUs 5,9 for request near and CPUs 7-8 for "
                             "request far, though") &&
                 Catch::Contains("`movable: false`"));
}

}  // namespace
}  // namespace dra_cpu::testing
