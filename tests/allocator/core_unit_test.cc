#include "tests/allocator/scene.h"

namespace dra_cpu::allocator {
namespace {

TEST_CASE("With whole cores, the sibling of a reserved CPU is neither granted nor counted") {
  Machine machine = Irregular({"0-11"}, {"0-11"});
  machine.cores = CpuSets({"0,6", "1,7", "2,8", "3,9", "4,10", "5,11"});
  const Scene scene(machine, "1,6", Unit::kCore);
  CHECK(scene.allocator.step() == 2);
  CHECK(scene.allocator.groups()[0].grantable == Cpus("2-5,8-11"));
  CHECK(scene.CapacityOf(OnNode(0)).headroom == 8);
  CHECK(scene.Grant({OnNode(0), 2}) == "2,8");
  CHECK_THAT(scene.Never({{OnNode(0), 10}}), Contains("at most 8"));
  CHECK_THAT(scene.Never({{OnNode(0), 3}}), Contains("steps of 2 CPUs; request 4"));
  CHECK_THAT(scene.Never({{.cpu_count = 2, .exact = Cpus("2-3")}}), Contains("part of a core"));
}

TEST_CASE("With whole cores, one whose sibling is offline does not make a step alone") {
  Machine machine = Irregular({"0,2-5"}, {"0,2-5"});
  machine.cores = CpuSets({"0", "2-3", "4-5"});
  const Scene scene(machine, "", Unit::kCore);
  CHECK(scene.CapacityOf(kWholeMachine).headroom == 4);
  CHECK(scene.Grant({kWholeMachine, 4}) == "2-5");
}

TEST_CASE("With whole cores, any two narrow cores make a step") {
  Scene scene(Hybrid(), "", Unit::kCore);
  CHECK(scene.CapacityOf(OnNode(0)).headroom == 8);
  CHECK(scene.Grant({.cpu_count = 2, .exact = Cpus("5,8")}) == "5,8");
  scene.Fix(OnNode(0), "0-3,5,7");
  CHECK(scene.CapacityOf(OnNode(0)).headroom == 2);
  CHECK(scene.Grant({OnNode(0), 2}) == "4,6");
}

TEST_CASE("With whole cores, exact requests can take apart a step of narrow cores") {
  Scene scene(Hybrid(), "", Unit::kCore);
  scene.Hold(kWholeMachine, "4-5");
  const Plan plan =
      scene.Place({{.cpu_count = 2, .exact = Cpus("4,6")}, {.cpu_count = 2, .exact = Cpus("5,7")}});
  CHECK(plan.grants == CpuSets({"4,6", "5,7"}));
  CHECK(Spelled(plan.moves) == "0:0-1");
}

TEST_CASE("With whole cores, an older holding keeps its half cores and moves its whole ones") {
  Scene scene({.sockets = 2, .cores_per_l3 = 2, .threads_per_core = 2}, "", Unit::kCore);
  scene.Hold(kWholeMachine, "0-2");
  CHECK(scene.Mend().moves.empty());
  CHECK(scene.CapacityOf(OnNode(0)).headroom == 2);
  const Plan plan = scene.Place({{OnNode(0), 2}});
  CHECK(plan.grants == CpuSets({"0-1"}));
  CHECK(Spelled(plan.moves) == "0:2,4-5");
}

}  // namespace
}  // namespace dra_cpu::allocator
