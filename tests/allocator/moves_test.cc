#include "tests/allocator/scene.h"

namespace dra_cpu::allocator {
namespace {

TEST_CASE("A NUMA request moves a socket holding, which moves a machine holding") {
  Scene scene({.sockets = 2, .nodes_per_socket = 2});
  scene.Hold(OnSocket(0), "0-3");

  SECTION("by as many CPUs as it needs") {
    scene.Hold(kWholeMachine, "4-7");
    CHECK(scene.CapacityOf(OnNode(0)) == Capacity{.held = 0, .headroom = 4});
    CHECK(scene.CapacityOf(OnSocket(0)) == Capacity{.held = 4, .headroom = 4});
    const Plan plan = scene.Place({{OnNode(0), 2}});
    CHECK(plan.grants == CpuSets({"0-1"}));
    CHECK(Spelled(plan.moves) == "0:2-5 1:6-7,12-13");
  }
  SECTION("unless the last link is fixed") {
    scene.Fix(kWholeMachine, "4-6");
    CHECK(scene.CapacityOf(OnNode(0)).headroom == 1);
    CHECK(scene.NotNow({{OnNode(0), 2}}) ==
          "cannot give 2 CPUs from NUMA node 0: it has 0 free (none), and room for at most 1 even "
          "if other claims move");
  }
}

TEST_CASE("A NUMA holding stays even if its node spans sockets") {
  Scene scene(Irregular({"0", "1", "2", "3"}, {"0-3"}));
  scene.Hold(OnNode(0), "1");
  scene.holdings[0].idle = GENERATE(false, true);
  CHECK(scene.CapacityOf(OnSocket(1)).headroom == 0);
  CHECK_THAT(scene.NotNow({{OnSocket(1), 1}}), Contains("room for at most 0"));
}

TEST_CASE("A socket holding makes way in a node that spans sockets") {
  Scene scene(Irregular({"0-1", "2-3"}, {"0", "1-2", "3"}));
  scene.Hold(OnSocket(0), "1");
  scene.Hold(OnSocket(1), "2");
  CHECK(scene.CapacityOf(OnNode(1)).headroom == 2);
  CHECK(Spelled(scene.Place({{OnNode(1), 2}}).moves) == "0:0 1:3");
}

TEST_CASE("A move honours what the holding asked for") {
  Machine machine = MakeMachine({.nodes_per_socket = 4});
  const auto moved = [&](const Holding& holding) {
    Scene scene(machine);
    scene.holdings = {holding};
    return Spelled(scene.Place({{OnNode(0), 4}}).moves);
  };
  SECTION("isolated: prefer") {
    machine.isolated = Cpus("8-11");
    CHECK(moved({.cpus = Cpus("0-1"), .isolation = Isolation::kPrefer}) == "0:8-9");
  }
  SECTION("one kind of CPU") {
    machine.isolated = Cpus("3-4,12-15");
    CHECK(moved({.cpus = Cpus("3-4")}) == "0:4,12");
  }
  SECTION("spread: numa") {
    CHECK(moved({.cpus = Cpus("0,4,8"), .spread = Spread::kNuma}) == "0:4,8,12");
  }
}

TEST_CASE("The shortest chain and the fewest holdings are disturbed") {
  Scene scene({.sockets = 2, .nodes_per_socket = 2});
  SECTION("a machine holding leaves at once where a socket holding would push another") {
    scene.Hold(OnSocket(0), "0-2");
    scene.Hold(kWholeMachine, "3");
    scene.Hold(kWholeMachine, "4-7");
    CHECK(Spelled(scene.Place({{OnNode(0), 1}}).moves) == "1:12");
  }
  SECTION("one holding that is large enough moves instead of two") {
    scene.Hold(kWholeMachine, "0");
    scene.Hold(kWholeMachine, "1-2");
    scene.Hold(kWholeMachine, "3");
    CHECK(Spelled(scene.Place({{OnNode(0), 2}}).moves) == "1:4-5");
  }
  SECTION("a holding that already spans nodes moves before a compact one") {
    scene.Hold(kWholeMachine, "0-1");
    scene.Hold(kWholeMachine, "2-4");
    CHECK(Spelled(scene.Place({{OnNode(0), 2}}).moves) == "1:4-6");
  }
  SECTION("a holding that prefers to be here stays") {
    scene.Hold(kWholeMachine, "0-1", "0-3");
    scene.Hold(kWholeMachine, "2-3");
    CHECK(Spelled(scene.Place({{OnNode(0), 2}}).moves) == "1:4-5");
  }
}

TEST_CASE("A holding is taken from its device last of all") {
  Scene scene({.sockets = 2, .nodes_per_socket = 2});
  const auto moved = [&](int count) { return Spelled(scene.Place({{OnNode(0), count}}).moves); };
  SECTION("two others move instead") {
    scene.Hold(kWholeMachine, "0-1", "0-3");
    scene.Hold(OnSocket(0), "2-3");
    scene.Hold(kWholeMachine, "4-7");
    CHECK(moved(2) == "1:4-5 2:6-7,12-13");
    CHECK(moved(3) == "0:1,14 1:4-5 2:6-7,12-13");
  }
  SECTION("another makes room for it next to the device") {
    scene.Hold(kWholeMachine, "0-3", "0-7");
    scene.Hold(kWholeMachine, "4-7");
    CHECK(moved(4) == "0:4-7 1:12-15");
  }
  SECTION("it gives up the CPUs that are far away first") {
    scene.Hold(kWholeMachine, "0-3", "0-1");
    CHECK(moved(2) == "0:0-1,4-5");
  }
}

TEST_CASE("cores: whole clears a core of two other threads before one that is aligned") {
  Scene scene({.nodes_per_socket = 2, .cores_per_l3 = 2, .threads_per_core = 2});
  scene.Hold(kWholeMachine, "0", "0-3");
  scene.Hold(kWholeMachine, "2-3");
  const Plan plan = scene.Place({{.group = OnNode(0), .cpu_count = 2, .cores = Cores::kWhole}});
  CHECK(plan.grants == CpuSets({"2-3"}));
}

TEST_CASE("Moved CPUs land well") {
  Machine machine = MakeMachine({.sockets = 2, .nodes_per_socket = 2});
  const auto moved = [&](std::string_view cpus, std::string_view preferred) {
    Scene scene(machine);
    scene.Hold(kWholeMachine, cpus, preferred);
    scene.Hold(OnNode(0), "1-3");
    return Spelled(scene.Place({{OnNode(0), 1}}).moves);
  };
  SECTION("near the rest of the holding") { CHECK(moved("0,4-7,12", "") == "0:4-7,12-13"); }
  SECTION("beside a thread of its own") {
    machine = MakeMachine({.nodes_per_socket = 2, .cores_per_l3 = 2, .threads_per_core = 2});
    machine.cores = CpuSets({"0-1", "2-3", "4", "5", "6-7"});
    CHECK(moved("0,6", "") == "0:6-7");
  }
  SECTION("inside its preferred CPUs") { CHECK(moved("0", "0-3,12-15") == "0:12"); }
  SECTION("off isolated CPUs") {
    machine.isolated = Cpus("4-7");
    CHECK(moved("0", "") == "0:12");
  }
}

TEST_CASE("Requests with options displace wider holdings too") {
  Machine machine = MakeMachine({.cores_per_l3 = 3, .threads_per_core = 2});
  machine.isolated = Cpus("0-1");
  Scene scene(machine);
  const std::vector<Request> requests = {
      {.group = OnNode(0), .cpu_count = 2, .exact = Cpus("0-1")},
      {.group = OnNode(0), .cpu_count = 2, .isolation = Isolation::kRequire},
      {.group = OnNode(0), .cpu_count = 2, .cores = Cores::kWhole, .preferred = Cpus("0-1")}};
  const Request& request = requests[GENERATE(0U, 1U, 2U)];

  SECTION("a machine holding makes way") {
    scene.Hold(kWholeMachine, "0,2,4");
    const Plan plan = scene.Place({request});
    CHECK(plan.grants == CpuSets({"0-1"}));
    CHECK(Spelled(plan.moves) == "0:2-4");
  }
  SECTION("a NUMA holding never does") {
    scene.Hold(OnNode(0), "0,2,4");
    CHECK_THAT(scene.NotNow({request}), Contains("cannot give"));
  }
}

TEST_CASE("A spread request moves holdings to fit, but not to be even") {
  Scene scene({.sockets = 2, .nodes_per_socket = 2});
  scene.Hold(kWholeMachine, "0-3");
  CHECK(scene.Grant({.group = OnSocket(0), .cpu_count = 4, .spread = Spread::kNuma}) == "4-7");
  const Plan plan = scene.Place({{.group = OnSocket(0), .cpu_count = 6, .spread = Spread::kNuma}});
  CHECK(plan.grants == CpuSets({"0-1,4-7"}));
}

TEST_CASE("No CPU that a holding names is handed out") {
  Scene scene({.sockets = 2});
  scene.Hold(OnNode(7), "0");
  scene.Hold(OnSocket(1), "1");
  scene.Hold(kWholeMachine, "2");
  scene.Hold(kWholeMachine, "2,900");
  CHECK(scene.Grant({OnNode(0), 1}) == "3");
  CHECK(scene.CapacityOf(OnNode(0)).headroom == 1);
  CHECK(scene.CapacityOf(kWholeMachine) == Capacity{.held = 3, .headroom = 5});
}

}  // namespace
}  // namespace dra_cpu::allocator
