#include "tests/cluster/harness/cluster.h"

namespace dra_cpu::e2e {
namespace {

TEST_CASE("A claim's CPU is its pod's alone, until that pod goes", "[runtime]") {
  Cluster cluster;
  const CpuSet all = cluster.Online();
  cluster.Start(Pod{.name = "earlier"});
  CHECK(cluster.CpusOf("earlier") == all);

  cluster.Start(PodWith("pinned", {.cpus = 1}));
  const CpuSet held = cluster.CpusOf("pinned");
  CHECK(held.size() == 1);
  CHECK(cluster.EnvOf("pinned").at("DRA_CPUSET") == held.ToString());
  CHECK(cluster.CpusOf("earlier") == all - held);

  cluster.Start(Pod{.name = "later"});
  CHECK(cluster.CpusOf("later") == all - held);
  CHECK_FALSE(cluster.EnvOf("later").contains("DRA_CPUSET"));
  cluster.CheckRules();

  cluster.Delete({"pinned"});
  CHECK(cluster.SettledCpus("earlier", all) == all);
  CHECK(cluster.SettledCpus("later", all) == all);
}

TEST_CASE("A bad claim fails alone, and takes no CPU") {
  Cluster cluster;
  // The admission policy leaves this limit to the daemon.
  cluster.Create(PodWith("bad", {.parameters = R"({"cpuset": "0-16384"})"}));
  CHECK_THAT(cluster.AwaitEvent("bad", "FailedPrepareDynamicResources"),
             Catch::Contains("cpuConfig.cpuset: it names more than the limit"));
  CHECK(cluster.Ledger().empty());

  cluster.Start(Pod{.name = "plain"});
  CHECK(cluster.CpusOf("plain") == cluster.Online());

  // The scheduler counts the bad claim until it is deleted, and there may be only one CPU to grant.
  cluster.Delete({"bad"});
  cluster.Start(PodWith("good", {.device_class = kMachineClass}));
  CHECK(cluster.CpusOf("good").size() == 1);
}

}  // namespace
}  // namespace dra_cpu::e2e
