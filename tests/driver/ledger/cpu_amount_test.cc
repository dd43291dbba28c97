#include "driver/ledger/layout.h"
#include "tests/support/checks.h"
#include "tests/support/machines.h"

namespace dra_cpu::testing {
namespace {

using AmountUnit = CpuAmount::Unit;

// NUMA node 0 has CPUs 0-7, and node 1 has 8-15. Siblings are adjacent.
Machine TwoNodesOfFourCores() { return MakeMachine({.sockets = 2, .threads_per_core = 2}); }

TEST_CASE("An amount of CPUs stands for whole cores, the reserved ones first") {
  const auto [amount, reserved, floor] = GENERATE(table<CpuAmount, std::string, std::string>({
      {{AmountUnit::kCores, 2}, "0-3", "4-7"},
      {{AmountUnit::kCoresPerNumaNode, 1}, "0-1,8-9", "2-3,10-11"},
      {{AmountUnit::kPercent, 1}, "0-1", "2-3"},
      {{AmountUnit::kPercent, 25}, "0-1,8-9", "2-3,10-11"},
      {{AmountUnit::kPercent, 26}, "0-3,8-9", "4-7,10-11"},
      {{AmountUnit::kCores, 0}, "", "0"},
  }));
  const auto layout = Must(ledger::MakeLayout(
      TwoNodesOfFourCores(), {.reserved_amount = amount, .shared_amount = amount}));
  CHECK(layout->reserved == Cpus(reserved));
  CHECK(layout->floor == Cpus(floor));
}

TEST_CASE("An amount keeps off listed and isolated CPUs, and the floor off claims too") {
  Machine machine = TwoNodesOfFourCores();
  machine.isolated = {2, 3};
  const CpuAmount one_core{AmountUnit::kCores, 1};
  CHECK(Must(ledger::MakeLayout(machine, {.shared_cpus = CpuSet{0}, .reserved_amount = one_core}))
            ->reserved == Cpus("4-5"));
  CHECK(Must(ledger::MakeLayout(machine, {.shared_amount = one_core}, /*held=*/{1}))->floor ==
        Cpus("4-5"));
  CHECK_THAT(ErrorOf(ledger::MakeLayout(machine, {.reserved_amount = {AmountUnit::kCores, 9}})),
             Catch::Contains("reservedCPUs (0-15) leaves no CPU"));
}

TEST_CASE("The floor's sibling is the last CPU to be granted") {
  const allocator::GroupId group =
      GENERATE(allocator::GroupId{}, allocator::GroupId{allocator::Level::kNuma, 0});
  const auto layout = Must(ledger::MakeLayout(TwoNodesOfFourCores(), {}));
  const allocator::Request one{group, 1};
  std::vector<allocator::Holding> holdings;
  for (auto plan = layout->allocator.Place(holdings, {&one, 1}); plan.ok();
       plan = layout->allocator.Place(holdings, {&one, 1})) {
    holdings.push_back({group, plan->grants[0]});
  }
  REQUIRE(holdings.size() >= 7);
  CHECK(holdings.back().cpus == CpuSet{1});
}

TEST_CASE("A NUMA node that has only the floor's sibling left is offered after the others") {
  const auto layout = Must(ledger::MakeLayout(TwoNodesOfFourCores(), {}));
  const std::vector<allocator::GroupId> nodes = {{allocator::Level::kNuma, 0},
                                                 {allocator::Level::kNuma, 1}};
  const std::vector<allocator::Holding> holdings = {{nodes[0], Cpus("2-7")}};
  CHECK(layout->allocator.Order(holdings, nodes).front() == nodes[1]);
}

}  // namespace
}  // namespace dra_cpu::testing
