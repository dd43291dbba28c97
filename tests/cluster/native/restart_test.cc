#include "tests/cluster/harness/cluster.h"

namespace dra_cpu::e2e {
namespace {

TEST_CASE("A restart changes no cpuset, and new containers are still placed", "[long]") {
  const std::string daemon = GENERATE("dra-cpu", "containerd", "kubelet");
  CAPTURE(daemon);
  Cluster cluster;
  const CpuSet all = cluster.Online();
  cluster.Start({Pod{.name = "plain"}, PodWith("pinned", {})});
  const CpuSet held = cluster.CpusOf("pinned");
  REQUIRE(held.size() == 1);

  if (daemon == "dra-cpu") {
    cluster.driver().Kill();
  } else {
    cluster.rig().Restart(daemon);
    cluster.driver().AwaitReady();
  }
  CHECK(cluster.CpusOf("pinned") == held);
  CHECK(cluster.CpusOf("plain") == all - held);

  cluster.RestartContainer("pinned");
  CHECK(cluster.CpusOf("pinned") == held);
  cluster.Start(Pod{.name = "newcomer"});
  CHECK(cluster.CpusOf("newcomer") == all - held);
  cluster.CheckRules();

  cluster.Delete({"pinned"});
  CHECK(cluster.SettledCpus("plain", all) == all);
}

}  // namespace
}  // namespace dra_cpu::e2e
