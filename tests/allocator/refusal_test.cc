#include <limits>

#include "tests/allocator/scene.h"

namespace dra_cpu::allocator {
namespace {

TEST_CASE("A request that can never fit is invalid, and the error says what to change") {
  const Scene scene({.sockets = 2, .threads_per_core = 2}, "0");
  const auto error = [&](const Request& request) { return scene.Never({request}); };

  CHECK_THAT(error({OnNode(5), 1}), Contains("NUMA node 5") && Contains("no such group"));
  CHECK_THAT(error({OnNode(0), 0}), Contains("at least 1"));
  CHECK_THAT(error({OnNode(0), std::numeric_limits<int>::max()}), Contains("at most 7"));
  CHECK(error({OnSocket(0), 8}) ==
        "cannot give 8 CPUs from socket 0: it can grant at most 7, out of CPUs 1-7; request fewer");
  CHECK_THAT(error({.cpu_count = 1, .isolation = Isolation::kRequire}), Contains("no isolated"));
  CHECK_THAT(error({.cpu_count = 3, .cores = Cores::kWhole}), Contains("request 2 or 4 CPUs"));
  CHECK_THAT(error({.cpu_count = 1, .cores = Cores::kWhole}), Contains("request 2 CPUs"));
  CHECK_THAT(error({.cpu_count = 15, .cores = Cores::kWhole}), Contains("only 14"));

  CHECK_THAT(error({.cpu_count = 3, .exact = Cpus("2-3")}), Contains("names 2 CPUs"));
  CHECK_THAT(error({.cpu_count = 2, .exact = Cpus("0-1")}), Contains("CPUs 0 are reserved"));
  CHECK_THAT(error({.cpu_count = 1, .exact = Cpus("999")}), Contains("CPUs 999 are not among"));
  CHECK_THAT(error({.group = OnNode(0), .cpu_count = 2, .exact = Cpus("7-8")}),
             Contains("CPUs 8 are not among its online CPUs (0-7)"));
  CHECK_THAT(error({.cpu_count = 3, .cores = Cores::kWhole, .exact = Cpus("2-4")}),
             Contains("CPUs 4 are only part of a core"));
  CHECK_THAT(error({.cpu_count = 1, .spread = Spread::kNuma, .exact = Cpus("2")}),
             Contains("spread"));
  CHECK_THAT(error({.cpu_count = 1, .isolation = Isolation::kRequire, .exact = Cpus("2")}),
             Contains("CPUs 2 are not isolated"));
}

TEST_CASE("Requests that exclude each other are invalid, however busy the machine is") {
  Scene scene({.sockets = 2});
  scene.Hold(OnNode(0), "0-3");
  CHECK_THAT(scene.Never({{OnNode(0), 3}, {OnSocket(0), 2}}),
             Contains("3 CPUs from NUMA node 0 and 2 CPUs from socket 0") && Contains("idle"));
  CHECK_THAT(
      scene.Never({{.cpu_count = 2, .exact = Cpus("4-5")}, {.cpu_count = 1, .exact = Cpus("5")}}),
      Contains("also names CPUs 5"));
}

TEST_CASE("A request that holdings keep out names what is left") {
  Scene scene({.sockets = 2});
  scene.Fix(kWholeMachine, "0-1");
  CHECK_THAT(scene.NotNow({{OnNode(0), 3}}), Contains("2 free (2-3)"));
  CHECK_THAT(scene.NotNow({{.cpu_count = 2, .exact = Cpus("1-2")}}), Contains("CPUs 1 are held"));
  CHECK_THAT(scene.NotNow({{OnNode(0), 2}, {OnSocket(0), 1}}),
             Contains("the claim needs 2 CPUs from NUMA node 0 and 1 CPU from socket 0"));
}

TEST_CASE("A machine with nothing to grant has no headroom") {
  const Scene scene(testing::Shape{}, "0-3", GENERATE(Unit::kCpu, Unit::kCore));
  CHECK(scene.CapacityOf(kWholeMachine) == Capacity{});
  CHECK(scene.Place({}).grants.empty());
  CHECK_THAT(scene.Never({{kWholeMachine, 1}}), Contains("at most 0"));
}

}  // namespace
}  // namespace dra_cpu::allocator
