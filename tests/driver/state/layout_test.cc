#include "driver/state/layout.h"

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
  const auto layout = Must(state::MakeLayout(machine, config, Cpus(held)));
  CHECK(layout->floor == Cpus(floor));
  CHECK(layout->shareable == ((machine.online - Cpus(reserved) - Cpus(isolated)) | Cpus(floor)));
  CHECK(layout->allocator.groups().front().grantable ==
        machine.online - Cpus(reserved) - Cpus(shared) - Cpus(floor));
}

TEST_CASE("A configuration that does not fit the machine names the key") {
  const Machine machine = MakeMachine({});
  CHECK_THAT(ErrorOf(state::MakeLayout(machine, {.reserved_cpus = {3, 4}})),
             Catch::Contains("reservedCPUs names CPUs 4, but this machine has 0-3"));
  CHECK_THAT(ErrorOf(state::MakeLayout(machine, {.shared_cpus = CpuSet{9}})),
             Catch::Contains("sharedCPUs names CPUs 9"));
  CHECK_THAT(ErrorOf(state::MakeLayout(machine, {.reserved_cpus = machine.online})),
             Catch::Contains("leaves no CPU"));
}

}  // namespace
}  // namespace dra_cpu::testing
