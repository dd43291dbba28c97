#include "driver/ledger/transitions.h"

#include "tests/support/checks.h"
#include "tests/support/machines.h"

namespace dra_cpu::testing {
namespace {

TEST_CASE("A move that was only planned for a promised claim frees no CPU for another") {
  Machine hybrid = MakeMachine({.cores_per_l3 = 11});
  hybrid.cores = {{0, 1}, {2, 3}, {4}, {5}, {6}, {7}, {8}, {9, 10}};
  hybrid.core_types = {Cpus("0-3,9-10"), Cpus("4-8")};
  Config config;
  config.shared_cpus = Cpus("9-10");
  config.whole_cores = true;
  const allocator::GroupId machine;
  const model::Claim holder{.ref = {"default", "holder", "holder"},
                            .grants = {{.holding = {.group = machine, .cpus = Cpus("4-5")}}}};
  const ledger::Snapshot now{.layout = Must(ledger::MakeLayout(hybrid, config)),
                             .ledger = {{"holder", std::make_shared<const model::Claim>(holder)}},
                             .moves_allowed = true};

  // The promise would move the holder off both its CPUs, but takes only one of them.
  const ledger::Allocation wanted{
      .claim = {.ref = {"default", "new", "new"}, .grants = {{}}},
      .requests = {{.group = machine,
                    .cpu_count = 2,
                    .movable = false,
                    .core_type = allocator::CoreType::kEfficiency}},
      .promised = {{"pending", {{.group = machine, .cpu_count = 2, .exact = Cpus("4,6")}}}}};
  const model::Ledger after = Must(ledger::PlanGrant(now, wanted)).next.ledger;
  CHECK(after.at("new")->cpus().size() == 2);
  CHECK((after.at("new")->cpus() & after.at("holder")->cpus()) == CpuSet());
}

}  // namespace
}  // namespace dra_cpu::testing
