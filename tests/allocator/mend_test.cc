#include "tests/allocator/scene.h"

namespace dra_cpu::allocator {
namespace {

using Stranded = std::vector<size_t>;

TEST_CASE("A holding on a CPU that is reserved or gone gets another") {
  Scene scene({.sockets = 2}, "0");
  SECTION("and keeps the rest") {
    scene.Hold(OnSocket(0), "0-1");
    scene.Hold(OnSocket(1), "4,99");
    CHECK(Spelled(scene.Mend().moves) == "0:1-2 1:4-5");
    CHECK(scene.Mend().stranded.empty());
  }
  SECTION("from a wider holding if none is free") {
    scene.Hold(OnSocket(0), "0-1");
    scene.Hold(kWholeMachine, "2-3");
    CHECK(Spelled(scene.Mend().moves) == "0:1-2 1:3-4");
  }
}

TEST_CASE("A holding that cannot be mended is stranded, and nothing moves for it") {
  Scene scene({.sockets = 2}, "0-1");
  SECTION("it is fixed") { scene.Fix(OnNode(0), "0"); }
  SECTION("its group is gone") { scene.Hold(OnSocket(2), "4"); }
  SECTION("only part of it would fit") {
    scene.Hold(OnSocket(0), "0-2");
    scene.Hold(kWholeMachine, "3");
  }
  CHECK(scene.Mend().moves.empty());
  CHECK(scene.Mend().stranded == Stranded{0});
}

TEST_CASE("A CPU that is named twice stays with the fixed holding, else the earlier") {
  Scene scene({.cores_per_l3 = 4});
  SECTION("two movable") {
    scene.Hold(OnSocket(0), "0");
    scene.Hold(OnSocket(0), "0");
    CHECK(Spelled(scene.Mend().moves) == "1:1");
  }
  SECTION("the later is fixed") {
    scene.Hold(OnSocket(0), "0");
    scene.Fix(OnNode(0), "0");
    CHECK(Spelled(scene.Mend().moves) == "0:1");
  }
  SECTION("two fixed") {
    scene.Fix(OnNode(0), "0");
    scene.Fix(OnNode(0), "0");
    CHECK(scene.Mend().stranded == Stranded{1});
  }
}

TEST_CASE("A holding returns to its group, and the CPUs it leaves mend another") {
  Scene scene({.sockets = 2, .cores_per_l3 = 2}, "0");
  scene.Hold(OnSocket(0), "0");
  scene.Hold(OnSocket(1), "1");
  CHECK(Spelled(scene.Mend().moves) == "0:1 1:2");
}

TEST_CASE("With whole cores, a holding that loses a thread leaves its core") {
  Scene scene({.threads_per_core = 2}, "0", Unit::kCore);
  SECTION("for a whole one") {
    scene.Hold(OnSocket(0), "0-3");
    CHECK(Spelled(scene.Mend().moves) == "0:2-5");
  }
  SECTION("and an older holding keeps its odd size") {
    scene.Hold(OnSocket(0), "0-2");
    CHECK(Spelled(scene.Mend().moves) == "0:4-6");
  }
}

TEST_CASE("With whole cores, a holding can make way for a repair and need one itself") {
  Scene scene({.sockets = 2, .cores_per_l3 = 3, .threads_per_core = 2}, "0,2", Unit::kCore);
  scene.Hold(OnSocket(0), "0-1");
  scene.Hold(kWholeMachine, "2-5");
  CHECK(Spelled(scene.Mend().moves) == "0:4-5 1:6-9");
}

TEST_CASE("A running NUMA holding replaces offline CPUs, but never gives up one that works") {
  const Machine machine = MakeMachine({.threads_per_core = 2});
  const auto mended = [](Scene scene, bool idle) {
    scene.holdings = {{.group = OnNode(0), .cpus = Cpus("0-1"), .idle = idle}};
    return Spelled(scene.Mend().moves);
  };
  CHECK(mended(Scene(WithOffline(machine, {1})), false) == "0:0,2");
  CHECK(mended(Scene(WithOffline(machine, {0, 1}), "", Unit::kCore), false) == "0:2-3");

  const Scene reserved(machine, "1");
  CHECK(mended(reserved, false).empty());
  CHECK(mended(reserved, true) == "0:0,2");
  const Scene half_a_core(WithOffline(machine, {1}), "", Unit::kCore);
  CHECK(mended(half_a_core, false).empty());
  CHECK(mended(half_a_core, true) == "0:2-3");
}

TEST_CASE("A fixed holding is mended only while idle, and gets what it asked for") {
  Machine machine = WithOffline(MakeMachine({.threads_per_core = 2}), {1});
  machine.isolated = Cpus("0,6-7");
  Scene scene(machine);
  scene.Fix(OnNode(0), "0-1");
  scene.Fix(OnNode(0), "2");
  CHECK(scene.Mend().stranded == Stranded{0});

  for (Holding& holding : scene.holdings) holding.idle = true;
  SECTION("whole cores") {
    scene.holdings[0].cores = Cores::kWhole;
    CHECK(Spelled(scene.Mend().moves) == "0:4-5");
  }
  SECTION("isolated CPUs") {
    scene.holdings[0].isolation = Isolation::kRequire;
    CHECK(Spelled(scene.Mend().moves) == "0:6-7");  // A whole core, where CPU 0 is half of one.
    scene.Fix(OnNode(0), "6-7");
    CHECK(scene.Mend().stranded == Stranded{0});
  }
}

}  // namespace
}  // namespace dra_cpu::allocator
