#include "absl/strings/str_format.h"
#include "tests/cluster/numa/emulated_node.h"
#include "tests/threads/story.h"

namespace dra_cpu::e2e {
namespace {

TEST_CASE("Threads stay placed and capped through a change of the pool and systemd's reload") {
  Cluster cluster;
  FollowThreads(cluster, [&] {
    cluster.Start(PodWith("other", {.cpus = 3}));
    cluster.Inspect("app", R"(systemctl daemon-reload; slice=${cpuset%/*}
      systemd-run --quiet --wait --slice="${slice##*/}" true)");
  });
}

TEST_CASE("Helpers regain their CPUs as the pool grows and the claim moves, and at release") {
  Cluster cluster;
  cluster.driver().Upgrade({"tuning.threads=true"});
  Pod pod = WithLoad(cluster, PodWith("app", {.device_class = kSocketClass,
                                              .cpus = 2,
                                              .socket = 0,
                                              .parameters = R"({"workerThreads": ["idle"]})"}));
  pod.containers = {LoadContainer("", {"0", "0", "1"})};
  pod.containers[0].cpu_request = "2500m";
  cluster.Start({pod, PodWith("other", {.cpus = 2, .numa_node = 2})});
  const CpuSet first = testing::Cpus(cluster.EnvOf("app").at("DRA_CPUSET"));
  const CpuSet chosen = first | CpuSet{0};
  cluster.Kubectl({"exec", "app", "--", "sh", "-c",
                   "taskset -c " + chosen.ToString() + " sleep 1000 </dev/null >/dev/null 2>&1 &"});
  const auto expect = [&](const char* moment, const CpuSet& held, const CpuSet& cpus) {
    INFO(moment);
    const CpuSet worker = {held.front()};
    const std::string threads =
        absl::StrFormat("idle %s\nload %s capped\nsleep %s capped\n", worker.ToString(),
                        (cpus - worker).ToString(), ((chosen & cpus) - worker).ToString());
    CHECK(Settled(threads, [&] { return ThreadsOf(cluster, "app"); }) == threads);
  };
  expect("beside another claim", first, IdlePool() - cluster.CpusOf("other"));
  cluster.Delete({"other"});
  expect("in a larger pool", first, IdlePool());

  // With the same CPUs in the pool again, only the daemon's masks could keep helpers off them.
  const int node = first.front() / 4;
  cluster.Start(PodWith("mover", {.cpus = node == 0 ? 3 : 4, .numa_node = node}));
  cluster.Delete({"mover"});
  const CpuSet moved = model::HeldCpus(cluster.Ledger());
  REQUIRE_FALSE(moved.Contains(first.front()));
  expect("after a move", moved, IdlePool());

  cluster.driver().Upgrade({"tuning.threads=true", "uninstall.releaseCPUs=true"});
  const std::string all = cluster.CpusOf("app").ToString();
  CHECK(ThreadsOf(cluster, "app") ==
        absl::StrFormat("idle %s\nload %s\nsleep %s\n", all, all, chosen.ToString()));
  cluster.driver().Upgrade({});
}

TEST_CASE(
    "On cgroup v2, a program with no worker stays in its own cgroup while it keeps its limit") {
  Cluster cluster;
  cluster.driver().Upgrade({"tuning.threads=true"});
  const auto start = [&](const char* name, const Words& load, const char* parameters = "") {
    Pod pod = WithLoad(cluster, PodWith(name, {.parameters = parameters}));
    pod.containers = {LoadContainer("1200m", load)};
    cluster.Start(pod);
    return " " + cluster.CpusOf(name).ToString();
  };
  const std::string calm = start("calm", {"0", "0", "1"});
  const std::string busy = start("busy", {"0", "3", "0"});
  const std::string capped = "helper" + busy + " capped\nload" + busy + " capped\n";
  CHECK(Settled(capped, [&] { return ThreadsOf(cluster, "busy"); }) == capped);
  CHECK(Settled(std::string("120000"),
                [&] { return cluster.QuotaOf("busy", "dra-cpu-helpers"); }) == "120000");
  cluster.Inspect("busy", "kill -USR1 $pid");

  start("named", {"0", "0", "1"}, R"({"workerThreads": ["idle"]})");
  const auto env = cluster.EnvOf("named");
  const std::string placed =
      "idle " + env.at("DRA_CPUSET") + "\nload " + env.at("DRA_SHARED_CPUSET") + " capped\n";
  CHECK(Settled(placed, [&] { return ThreadsOf(cluster, "named"); }) == placed);
  CHECK(ThreadsOf(cluster, "calm") == "idle" + calm + "\nload" + calm + "\n");
}

TEST_CASE("Limited containers share a CPU of their own NUMA node, which no claim can take") {
  Cluster cluster;
  const auto limited = [](const std::string& name) {
    Pod pod = PodWith(name, {.numa_node = 1});
    pod.containers = {Guaranteed("app", "1500m")};
    return pod;
  };
  Pod second = limited("second");
  second.containers.push_back(Guaranteed("sidecar", "100m"));
  second.containers.back().claims = Words();
  cluster.Start({limited("first"), second});
  const CpuSet shared = cluster.CpusOf("first") & cluster.CpusOf("second");
  CHECK(shared.size() == 1);
  CHECK(CpuSet::Range(4, 7).Contains(cluster.CpusOf("first") | cluster.CpusOf("second")));
  CHECK(SettledCapacity(cluster, "cpudevnuma001", 3) == 3);
  CHECK(cluster.QuotaOf("second") == "max");
  CHECK(Settled(std::string("210000"), [&] { return cluster.QuotaOf("second", ".."); }) ==
        "210000");

  cluster.Delete({"first", "second"});
  CHECK(SettledCapacity(cluster, "cpudevnuma001", 4) == 4);
}

}  // namespace
}  // namespace dra_cpu::e2e
