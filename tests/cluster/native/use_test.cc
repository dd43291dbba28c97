#include "absl/strings/match.h"
#include "tests/cluster/use_story.h"

namespace dra_cpu::e2e {
namespace {

using Catch::Contains;

TEST_CASE("A load on a claimed CPU shows in the right column of top and the metrics", "[alone]") {
  Cluster cluster;
  FindLoadsInTheirColumns(cluster);
}

TEST_CASE("BestEffort pods borrow a lending claim's CPU, until a claim that does not lend has it") {
  const bool automatic = GENERATE(false, true);
  Cluster cluster;
  if (automatic) {
    cluster.driver().Upgrade({"autoClaims.enabled=true", "autoClaims.cpuConfig.lend=true",
                              "autoClaims.namespaces={" + cluster.name() + "}"});
  }
  const int all = cluster.driver().Capacities().at("cpudevmachine");
  Pod lender = GuaranteedPod("lender", std::to_string(all));
  if (!automatic) {
    lender.claims = {
        {.requests = {
             {.device_class = kMachineClass, .cpus = all, .parameters = R"({"lend": true})"}}}};
  }
  cluster.Start({Pod{.name = "borrower"},
                 Pod{.name = "burstable", .containers = {{.cpu_request = "10m"}}}, lender});
  const CpuSet held = model::HeldCpus(cluster.Ledger());
  const CpuSet online = cluster.Online();
  CHECK(cluster.CpusOf("lender") == held);
  CHECK(cluster.SettledCpus("burstable", online - held) == online - held);
  CHECK(cluster.CpusOf("borrower") == online);
  cluster.CheckRules();
  CHECK_THAT(cluster.driver().Fetch("/metrics").Checked(),
             Contains("\ndra_cpu_exclusivity_violations 0\n") && !Contains("lender"));
  CHECK_THAT(cluster.EventsOf("lender"),
             !Contains("CPUsNotExclusive") && !Contains("CPUsWereShared"));

  cluster.Delete({"lender"});
  cluster.Start(PodWith("keeper", {}));
  CHECK(cluster.CpusOf("borrower") == online - cluster.CpusOf("keeper"));
}

TEST_CASE("A holder is told who ran on its CPU while the daemon was away, and when") {
  Cluster cluster;
  cluster.Start(PodWith("pinned", {}));
  const auto select_nodes = [&](const std::string& label) {
    cluster.rig().Kubectl(
        {"--namespace=kube-system", "patch", "daemonset", "dra-cpu", "--type=merge",
         R"(--patch={"spec": {"template": {"spec": {"nodeSelector": {"away": )" + label + "}}}}}"});
  };
  cluster.Defer([&] { select_nodes("null"); });
  select_nodes(R"("yes")");
  Await("the daemon to go", [&] {
    return cluster.rig()
        .Kubectl({"--namespace=kube-system", "get", "pods", "--output=name"})
        .empty();
  });
  cluster.Start(Pod{.name = "plain"});
  REQUIRE(cluster.CpusOf("plain") == cluster.Online());
  const std::string started =
      TextAt(cluster.Get({"pod", "plain"}).at("status").at("containerStatuses").at(0), "state",
             "running", "startedAt");
  select_nodes("null");
  cluster.driver().AwaitRollout();
  CHECK(Settled(true, [&] {
    return absl::StrContains(cluster.EventsOf("pinned"), "/plain/app from " + started + " until ");
  }));
  CHECK_THAT(cluster.EventsOf("pinned"), Contains("Warning CPUsWereShared"));
  CHECK_THAT(cluster.driver().Fetch("/metrics").Checked(),
             !Contains("\ndra_cpu_intrusions_total 0\n"));
}

}  // namespace
}  // namespace dra_cpu::e2e
