#include "driver/ledger/layout.h"

#include "driver/ledger/findings.h"
#include "tests/test_node/test_node.h"

namespace dra_cpu::testing {
namespace {

TEST_CASE("The floor is never empty, never grantable, and avoids what it can") {
  const auto [reserved, shared, isolated, held, floor] =
      GENERATE(table<std::string, std::string, std::string, std::string, std::string>({
          {"", "", "", "", "0"},
          {"0", "", "1", "", "2"},
          {"", "", "", "0-1", "2"},
          {"", "2-3", "", "", "2-3"},
          {"", "2-3", "", "2", "3"},
          {"0", "", "1-3", "", "1"},
      }));
  Machine machine = MakeMachine({});
  machine.isolated = Cpus(isolated);
  Config config{.reserved_cpus = Cpus(reserved)};
  if (!shared.empty()) config.shared_cpus = Cpus(shared);
  const auto layout = Must(ledger::MakeLayout(machine, config, Cpus(held)));
  CHECK(layout->floor == Cpus(floor));
  CHECK(layout->shareable == ((machine.online - Cpus(reserved) - Cpus(isolated)) | Cpus(floor)));
  CHECK(layout->allocator.groups().front().grantable ==
        machine.online - Cpus(reserved) - Cpus(shared) - Cpus(floor));
}

TEST_CASE("A configuration that does not fit the machine names the key") {
  const Machine machine = MakeMachine({});
  CHECK_THAT(ErrorOf(ledger::MakeLayout(machine, {.reserved_cpus = {3, 4}})),
             Catch::Contains("reservedCPUs names CPUs 4, but this machine has 0-3"));
  CHECK_THAT(ErrorOf(ledger::MakeLayout(machine, {.shared_cpus = CpuSet{9}})),
             Catch::Contains("sharedCPUs names CPUs 9"));
  CHECK_THAT(ErrorOf(ledger::MakeLayout(machine, {.reserved_cpus = machine.online})),
             Catch::Contains("leaves no CPU"));
}

TEST_CASE("CPUs that pods may not use are neither granted nor shared, and never an error") {
  const auto [reserved, shared, off_limits, floor, grantable] =
      GENERATE(table<std::string, std::string, std::string, std::string, std::string>({
          {"", "", "0,3", "1", "2"},
          {"", "0-1", "0", "1", "2-3"},
          {"", "0", "0", "1", "2-3"},
          {"0-1", "", "2-3", "1", ""},
          {"", "", "3,99", "0", "1-2"},
      }));
  const Machine machine = MakeMachine({});
  Config config{.reserved_cpus = Cpus(reserved)};
  if (!shared.empty()) config.shared_cpus = Cpus(shared);
  const auto layout = Must(ledger::MakeLayout(machine, config, {}, Cpus(off_limits)));
  CHECK(layout->off_limits == (Cpus(off_limits) & machine.online));
  CHECK(layout->floor == Cpus(floor));
  CHECK(layout->shareable == (Cpus(floor) | Cpus(grantable)));
  CHECK(layout->allocator.groups().front().grantable == Cpus(grantable));
  CHECK(Must(ledger::MakeLayout(machine, {}, {}, machine.online))->shareable == machine.online);
}

TEST_CASE("A claim that drains the pool of a mostly isolated machine is warned of") {
  const auto warning = [](const char* isolated, const char* cpus) {
    Machine machine = MakeMachine({.cores_per_l3 = 16});
    machine.isolated = Cpus(isolated);
    return ledger::FindPoolCost({.layout = Must(ledger::MakeLayout(machine, {}))},
                                {.grants = {{.holding = {.cpus = Cpus(cpus)}}}})
        .value_or(model::Finding())
        .Message();
  };
  using Catch::Contains;
  CHECK_THAT(warning("4-15", "1-3"), Contains("only CPUs 0,") &&
                                         Contains("isolated CPUs (12 idle)") &&
                                         Contains("isolated: prefer"));
  CHECK_THAT(warning("4-15", "1-15"), Contains("isolated CPUs (0 idle)") && !Contains("prefer"));
  CHECK(warning("4-15", "4-9").empty());
  CHECK(warning("14-15", "1-3").empty());
  CHECK(warning("", "1-15").empty());
}

}  // namespace
}  // namespace dra_cpu::testing
