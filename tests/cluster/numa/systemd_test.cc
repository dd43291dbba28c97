#include "tests/cluster/numa/emulated_node.h"

namespace dra_cpu::e2e {
namespace {

// After a reload, the next unit to start in a slice has systemd write its own cpusets over all of
// its siblings'. A cpuset that was only written to the cgroup would be lost.
TEST_CASE("A move outlasts systemd's reload and the start of a unit") {
  Cluster cluster;
  const Rig& rig = cluster.rig();
  cluster.Start({Pod{.name = "plain"},
                 PodWith("wide", {.device_class = kSocketClass, .cpus = 4, .socket = 0})});
  const CpuSet before = cluster.CpusOf("wide");
  const int node = before.CountCommon(CpuSet::Range(4, 7)) > 1 ? 1 : 0;
  cluster.Start(PodWith("narrow", {.cpus = 3, .numa_node = node}));
  const CpuSet moved = cluster.CpusOf("wide");
  REQUIRE(moved != before);
  const CpuSet pool = IdlePool() - moved - cluster.CpusOf("narrow");

  const auto known_to_systemd = [&](const std::string& pod) {
    std::string list = cluster.Inspect(pod, "systemctl show --value -p AllowedCPUs ${cpuset##*/}");
    std::ranges::replace(list, ' ', ',');
    return testing::Cpus(list);
  };
  CHECK(Settled(moved, [&] { return known_to_systemd("wide"); }) == moved);
  CHECK(Settled(pool, [&] { return known_to_systemd("plain"); }) == pool);

  // With the daemon stopped, nothing could repair what systemd does.
  const std::string daemon = ShellAtContainer(
      rig, RunningContainerId(cluster.driver().GetPod(), "dra-cpu"), "printf %s $pid");
  const auto read_after_start = [&](const std::string& pod) {
    return testing::Cpus(cluster.Inspect(pod, R"(slice=${cpuset%/*}
      systemd-run --quiet --wait --slice="${slice##*/}" true
      cat "$cpuset"/cpuset.cpus.effective)"));
  };
  cluster.Defer([&rig, daemon] { rig.TryShell("kill -CONT " + daemon); });
  rig.Shell("systemctl daemon-reload; kill -STOP " + daemon);
  CHECK(read_after_start("wide") == moved);
  CHECK(read_after_start("plain") == pool);
  rig.Shell("kill -CONT " + daemon);
}

}  // namespace
}  // namespace dra_cpu::e2e
