#include "tests/allocator/scene.h"

namespace dra_cpu::allocator {
namespace {

TEST_CASE("Groups are the machine, the sockets, and the nodes that have CPUs") {
  Machine machine = Irregular({"0-1", "2-3"}, {"0-1", "", "2-3"});
  const Scene scene(machine, "0");
  std::vector<GroupId> ids;
  for (const Group& group : scene.allocator.groups()) ids.push_back(group.id);
  CHECK(ids == std::vector{kWholeMachine, OnSocket(0), OnSocket(1), OnNode(0), OnNode(2)});
  CHECK(scene.allocator.groups()[1].cpus == Cpus("0-1"));
  CHECK(scene.allocator.groups()[1].grantable == Cpus("1"));
}

TEST_CASE("A wide request stays as local as free CPUs allow") {
  Scene scene({.sockets = 3, .nodes_per_socket = 2});
  scene.Hold(OnNode(0), "0-2");
  scene.Hold(OnNode(3), "12");
  scene.Hold(OnNode(4), "16-17");
  scene.Hold(OnNode(5), "20-22");

  SECTION("the highest node that fits") {
    CHECK(scene.Grant({kWholeMachine, 1}) == "23");
    CHECK(scene.Grant({kWholeMachine, 2}) == "18-19");
    CHECK(scene.Grant({kWholeMachine, 3}) == "13-15");
    CHECK(scene.Grant({OnSocket(1), 2}) == "13-14");
  }
  SECTION("else the highest socket") { CHECK(scene.Grant({kWholeMachine, 5}) == "8-11,13"); }
  SECTION("else the fewest sockets") { CHECK(scene.Grant({kWholeMachine, 11}) == "4-11,13-15"); }
}

TEST_CASE("A node with room in one cache beats a higher one without") {
  Scene scene({.nodes_per_socket = 2, .l3_per_node = 2});
  scene.Hold(OnNode(1), "8-10,12-14");
  CHECK(scene.Grant({kWholeMachine, 1}) == "11");
  CHECK(scene.Grant({kWholeMachine, 2}) == "0-1");
}

TEST_CASE("A node that spans sockets counts as one node, and is used one socket at a time") {
  const Scene scene(Irregular({"0-3", "4-7"}, {"0-1", "2-6", "7"}));
  CHECK(scene.Grant({kWholeMachine, 5}) == "2-6");
  CHECK(scene.Grant({OnNode(1), 3}) == "4-6");
}

TEST_CASE("A node with memory comes first, but no request spans nodes to avoid one without") {
  Machine machine = Irregular({"0-9"}, {"0-2", "3-5", "6-9"});
  machine.numa_nodes[2].kind = NodeKind::kCpuOnly;
  const Scene scene(machine);
  CHECK(scene.Grant({kWholeMachine, 4}) == "6-9");
  CHECK(scene.Grant({kWholeMachine, 2}) == "3-4");
}

TEST_CASE("Within a node, a request uses the fewest caches") {
  Scene scene({.l3_per_node = 3, .cores_per_l3 = 4});
  scene.Hold(OnNode(0), "0-2,8");
  CHECK(scene.Grant({OnNode(0), 2}) == "9-10");
  CHECK(scene.Grant({OnNode(0), 4}) == "4-7");
  CHECK(scene.Grant({OnNode(0), 5}) == "3-7");
  CHECK(scene.Grant({OnNode(0), 6}) == "4-7,9-10");
}

TEST_CASE("A request takes whole cores, and puts an odd thread into a core that is split") {
  Scene scene({.l3_per_node = 2, .cores_per_l3 = 3, .threads_per_core = 2});
  SECTION("by a holding") {
    scene.Hold(OnNode(0), "4");
    CHECK(scene.Grant({OnNode(0), 2}) == "0-1");
    CHECK(scene.Grant({OnNode(0), 3}) == "0-1,5");
  }
  SECTION("even if a tighter cache has the room") {
    scene.Hold(OnNode(0), "0-3,6");
    CHECK(scene.Grant({OnNode(0), 1}) == "7");
  }
  SECTION("rather than halves in a tighter cache") {
    scene.Hold(OnNode(0), "0-2,4");
    CHECK(scene.Grant({OnNode(0), 2}) == "6-7");
  }
  SECTION("by a reservation") {
    CHECK(Scene({.threads_per_core = 2}, "6").Grant({OnNode(0), 1}) == "7");
  }
}

TEST_CASE("Isolated CPUs go last, first, or alone") {
  Machine machine = MakeMachine({.nodes_per_socket = 2});
  machine.isolated = Cpus("0-1,4");
  const Scene scene(machine);
  CHECK(scene.Grant({kWholeMachine, 5}) == "2-3,5-7");
  CHECK(scene.Grant({OnNode(0), 3}) == "0,2-3");
  CHECK(scene.Grant({.group = OnNode(1), .cpu_count = 2, .isolation = Isolation::kPrefer}) ==
        "4-5");
  CHECK(scene.Grant({.cpu_count = 3, .isolation = Isolation::kRequire}) == "0-1,4");
}

TEST_CASE("A spread request is as even over the nodes as free CPUs allow") {
  Scene scene({.nodes_per_socket = 3, .cores_per_l3 = 2, .threads_per_core = 2});
  CHECK(scene.Grant({.cpu_count = 6, .spread = Spread::kNuma}) == "0-1,4-5,8-9");
  CHECK(scene.Grant({.cpu_count = 4, .cores = Cores::kWhole, .spread = Spread::kNuma}) ==
        "0-1,4-5");
  scene.Hold(OnNode(0), "0-2");
  CHECK(scene.Grant({.cpu_count = 7, .spread = Spread::kNuma}) == "3-6,8-10");
}

TEST_CASE("Preferred CPUs are used if the request fits inside, and otherwise change nothing") {
  Scene scene({.sockets = 2});
  CHECK(scene.Grant({.cpu_count = 2, .preferred = Cpus("0-3")}) == "0-1");
  CHECK(scene.Grant({.group = OnNode(1), .cpu_count = 2, .preferred = Cpus("0-3")}) == "4-5");
  scene.Hold(kWholeMachine, "0-2");
  CHECK(scene.Grant({.cpu_count = 2, .preferred = Cpus("0-3")}) == "4-5");
}

TEST_CASE("cores: whole gives complete cores of any width") {
  Scene scene(Hybrid());
  scene.Fix(OnNode(0), "0,5-8");
  CHECK(scene.Grant({.cpu_count = 3, .cores = Cores::kWhole}) == "2-4");
  CHECK(scene.Grant({.cpu_count = 2, .cores = Cores::kWhole}) == "2-3");
  CHECK_THAT(scene.NotNow({{.cpu_count = 4, .cores = Cores::kWhole}}),
             Contains("3 free in whole cores (2-4)"));
}

TEST_CASE("cores: whole backs out of a narrow core that has no partner") {
  Machine machine = Irregular({"0", "1-3"}, {"0", "1-3"});
  machine.cores = CpuSets({"0", "1", "2-3"});
  Scene scene(machine);
  scene.Hold(OnSocket(0), "0");
  scene.Hold(OnSocket(1), "2");
  const Plan plan = scene.Place({{.cpu_count = 2, .cores = Cores::kWhole}});
  CHECK(plan.grants == CpuSets({"2-3"}));
  CHECK(Spelled(plan.moves) == "1:1");
}

TEST_CASE("The requests of one claim fit in either order") {
  const Scene scene(Irregular({"0-1", "2-3"}, {"0", "1-2", "3"}));
  const Request socket{.group = OnSocket(1), .cpu_count = 1, .movable = false};
  const Request node{.group = OnNode(1), .cpu_count = 2, .movable = false};
  CHECK(scene.Place({socket, node}).grants == CpuSets({"3", "1-2"}));
  CHECK(scene.Place({node, socket}).grants == CpuSets({"1-2", "3"}));
}

TEST_CASE("A default request takes CPUs of one kind where it can") {
  Machine machine = MakeMachine({.cores_per_l3 = 16});
  machine.isolated = Cpus("4-15");
  const Scene scene(machine, "0");
  CHECK(scene.Grant({OnNode(0), 3}) == "1-3");
  CHECK(scene.Grant({OnNode(0), 6}) == "4-9");
  CHECK(scene.Grant({.cpu_count = 6, .cores = Cores::kWhole}) == "4-9");
  CHECK(scene.Grant({OnNode(0), 13}) == "1-13");
}

TEST_CASE("Tickless CPUs go first to those who ask for them, and last to others") {
  Machine machine = MakeMachine({.l3_per_node = 4, .cores_per_l3 = 2});
  machine.tickless = Cpus(GENERATE("0-1", "6-7"));
  if (GENERATE(false, true)) machine.isolated = machine.tickless;
  const Cache cache = GENERATE(Cache::kAny, Cache::kWhole);
  const Scene scene(machine);
  CHECK(Cpus(scene.Grant({.cpu_count = 2, .cache = cache, .tickless = true})) == machine.tickless);
  CHECK(Cpus(scene.Grant({.cpu_count = 6, .cache = cache})) == machine.online - machine.tickless);
  CHECK(scene.Grant({.cpu_count = 8, .cache = cache}) == "0-7");
}

}  // namespace
}  // namespace dra_cpu::allocator
