#include "tests/driver/enforce/pinned_node.h"

namespace dra_cpu::testing {
namespace {

model::Claim Lending(const std::string& uid, std::string_view cpus) {
  model::Claim claim = ClaimOf(uid, cpus);
  claim.grants[0].options.lend = true;
  return claim;
}

FakeContainer Borrower() {
  return {.id = "borrower", .pod = {.uid = "other", .best_effort = true}};
}

SCENARIO("Only BestEffort containers borrow, and they follow the claim") {
  PinnedNode node;
  node.Run(Borrower());
  node.Run({.id = "burstable", .request_millis = 100});
  node.Prepare(Lending("db", "4-5"));
  node.Prepare(ClaimOf("other", "7"));
  node.Run(HolderOf("db", "holder", 2000));
  CHECK(node.runtime.CpusOf("holder") == Cpus("4-5"));
  CHECK(node.runtime.CpusOf("borrower") == Cpus("0-6"));
  CHECK(node.runtime.CpusOf("burstable") == Cpus("0-3,6"));
  CHECK(node.Errors().empty());

  node.Prepare(Lending("db", "1-2"));
  node.Prepare(ClaimOf("next", "4-5"));
  CHECK(node.runtime.CpusOf("borrower") == Cpus("0-3,6"));
  node.Unprepare("db");
  node.Prepare(ClaimOf("last", "1-2"));
  CHECK(node.runtime.CpusOf("borrower") == Cpus("0,3,6"));
  CHECK(node.Describe().intrusions == 0);
}

SCENARIO("Idle siblings are not lent, and a BestEffort holder borrows nothing") {
  PinnedNode node({.shape = {.cores_per_l3 = 4, .threads_per_core = 2}});
  const Machine machine = MakeMachine(node.setup.shape);
  model::Claim claim = Lending("db", machine.cores[1].ToString());
  claim.grants[0].options.one_thread = true;
  node.Prepare(claim);
  node.Prepare(ClaimOf("small", machine.cores[2].ToString()));
  node.Run(Borrower());
  node.Run({.id = "holder",
            .pod = {.uid = "small", .best_effort = true},
            .env = {TokenVariable("small")}});
  CHECK(node.runtime.CpusOf("borrower") ==
        machine.online - machine.cores[2] - CpuSet{machine.cores[1].back()});
  CHECK(node.runtime.CpusOf("holder") == machine.cores[2]);
}

}  // namespace
}  // namespace dra_cpu::testing
