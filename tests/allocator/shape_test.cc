#include "tests/allocator/scene.h"

namespace dra_cpu::allocator {
namespace {

// Two NUMA nodes, each with three caches of eight CPUs. Siblings are adjacent.
constexpr testing::Shape kSixCaches = {.sockets = 2, .l3_per_node = 3, .threads_per_core = 2};

Request WholeCaches(GroupId group, int count) {
  return {.group = group, .cpu_count = count, .cache = Cache::kWhole};
}

TEST_CASE("No core is split where as few caches have whole ones") {
  Machine machine = Irregular({"0-15,128-143"}, {"0-15,128-143"});
  machine.cores.clear();
  for (int cpu = 0; cpu < 16; ++cpu) machine.cores.push_back({cpu, cpu + 128});
  machine.l3_groups = CpuSets({"0-7,128-135", "8-15,136-143"});
  const Scene scene(machine, (machine.online - Cpus("3,13,128,131,141")).ToString());
  CHECK(scene.Grant({kWholeMachine, 4}) == "3,13,131,141");
}

TEST_CASE("A wide request passes over a NUMA node that has only halves of cores") {
  Scene scene({.sockets = 2, .threads_per_core = 2});
  scene.Fix(OnNode(1), "8,10,12,14");
  CHECK(scene.Grant({kWholeMachine, 4}) == "0-3");
  CHECK(scene.Grant({kWholeMachine, 1}) == "9");
}

TEST_CASE("An idle hybrid CPU hands out its fast cores first, unless the request says otherwise") {
  Scene scene(Hybrid());
  CHECK(scene.Grant({kWholeMachine, 1}) == "0");
  CHECK(scene.Grant({kWholeMachine, 4}) == "0-3");
  CHECK(scene.Grant({kWholeMachine, 5}) == "0-4");
  CHECK(scene.Grant({.cpu_count = 2, .core_type = CoreType::kEfficiency}) == "4-5");
  CHECK_THAT(scene.Never({{.cpu_count = 5, .core_type = CoreType::kPerformance}}),
             Contains("at most 4, out of CPUs 0-3"));
  CHECK_THAT(Scene(kSixCaches).Never({{.cpu_count = 1, .core_type = CoreType::kEfficiency}}),
             Contains("no cores of that type") && Contains("coreType: any"));

  scene.Hold(kWholeMachine, "0-2");
  CHECK(Spelled(scene.Place({{.cpu_count = 4, .core_type = CoreType::kPerformance}}).moves) ==
        "0:4-6");
}

TEST_CASE("A request for whole caches gets them, if need be by moves") {
  Scene scene(kSixCaches, "0");
  CHECK(scene.Grant(WholeCaches(OnNode(0), 16)) == "8-23");
  scene.Fix(OnNode(0), "8");
  scene.Hold(OnSocket(0), "16");
  const Plan plan = scene.Place({WholeCaches(OnNode(0), 8)});
  CHECK(plan.grants[0] == Cpus("16-23"));
  CHECK(Spelled(plan.moves) == "1:1");
}

TEST_CASE("A request for whole caches that cannot be met is told what would work") {
  Scene scene(kSixCaches, "0");
  CHECK_THAT(scene.Never({WholeCaches(OnNode(1), 12)}), Contains("request 8 or 16 CPUs"));
  CHECK_THAT(scene.Never({WholeCaches(OnNode(0), 24)}), Contains("request 16 CPUs"));
  scene.Fix(OnNode(0), "8,16");
  CHECK_THAT(scene.NotNow({WholeCaches(OnNode(0), 8)}), Contains("0 free in whole caches"));

  const Scene one_cache(Irregular({"0-7"}, {"0-3", "4-7"}));
  CHECK_THAT(one_cache.Never({WholeCaches(OnNode(0), 4)}), Contains("use the machine class"));
}

TEST_CASE("CPUs are divided among the NUMA nodes of the devices, in proportion") {
  Scene scene({.sockets = 2, .nodes_per_socket = 2, .cores_per_l3 = 8});
  Request request{.cpu_count = 8,
                  .spread = GENERATE(Spread::kNone, Spread::kNuma),
                  .preferred = Cpus("0-7,16-23"),
                  .divided = {{Cpus("0-7"), 3}, {Cpus("16-23"), 1}}};
  CHECK(scene.Grant(request) == "0-5,16-17");
  request.cpu_count = 2;
  CHECK(scene.Grant(request) == "0,16");

  const Request spread{.cpu_count = 2, .spread = Spread::kNuma, .preferred = Cpus("24-31")};
  CHECK(Cpus(scene.Grant(spread)).CountCommon(spread.preferred) == 1);
}

TEST_CASE("A holding that is no longer what it asked for is placed afresh, or else reported") {
  Machine machine = MakeMachine({.l3_per_node = 2, .cores_per_l3 = 2, .threads_per_core = 2});
  machine.isolated = Cpus("4-7");
  machine.core_types = CpuSets({"4-7", "0-3"});
  const auto [holding, asked, mended] = GENERATE(table<Holding, std::string, std::string>({
      {{.cpus = {0, 2}, .cores = Cores::kWhole}, "whole cores", "0:0-1"},
      {{.cpus = {2, 3, 4, 5}, .cache = Cache::kWhole}, "whole L3 caches", "0:0-3"},
      {{.cpus = {0, 1}, .isolation = Isolation::kRequire}, "isolated CPUs", "0:4-5"},
      {{.cpus = {0, 1}, .core_type = CoreType::kPerformance}, "performance cores", "0:4-5"},
  }));
  Scene scene(machine);
  scene.holdings.emplace_back(holding).movable = false;
  CHECK(scene.allocator.FindUnmet(holding).asked == asked);
  CHECK(scene.Mend().stranded == std::vector<size_t>{0});
  scene.holdings[0].idle = true;
  CHECK(Spelled(scene.Mend().moves) == mended);
}

}  // namespace
}  // namespace dra_cpu::allocator
