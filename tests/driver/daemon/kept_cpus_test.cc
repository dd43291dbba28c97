// CPUs that no claim may get, or that no one but a claim may run on.
#include "tests/test_node/test_node.h"

namespace dra_cpu::testing {
namespace {

TEST_CASE("The kubelet's reserved CPUs are never granted, and are floor unless reserved here") {
  const bool reserved_here = GENERATE(false, true);
  TestNode node({}, {.reserved_cpus = reserved_here ? CpuSet{1} : CpuSet()},
                TestNode::Boot::kLater);
  node.SetKubeletSettings(runtime::KubeletConfig{.reserved_system_cpus = {1}});
  Must(node.Start());
  const CpuSet grantable = Cpus(reserved_here ? "2-3" : "0,2-3");
  REQUIRE(Eventually([&] { return !node.Capacity("cpudevmachine").empty(); }));
  CHECK(node.Capacity("cpudevmachine") == std::to_string(grantable.size()));
  CHECK(node.Launch("all", {{"cpudevmachine", grantable.size()}}) == grantable);
  node.StartContainer({.id = "plain"});
  CHECK(node.runtime.CpusOf("plain") == Cpus(reserved_here ? "0" : "1"));
}

TEST_CASE(
    "The kubelet is asked again before a grant, once it has restarted or has failed to answer") {
  TestNode node({}, {}, TestNode::Boot::kLater);
  const bool restarts = GENERATE(false, true);
  if (!restarts) node.SetKubeletSettings(absl::UnavailableError("refused"));
  Must(node.Start());
  CHECK(node.Launch("first", {{"cpudevmachine", 3}}) == Cpus("1-3"));
  node.Finish("first");
  node.SetKubeletSettings(runtime::KubeletConfig{.reserved_system_cpus = {3}});
  if (restarts) node.Register();
  CHECK(node.Launch("second", {{"cpudevmachine", 3}}) == Cpus("0-2"));
}

TEST_CASE("Threads that come online on cores which were granted whole stay idle") {
  const bool by_config = GENERATE(false, true);
  TestNode node({.threads_per_core = 2}, {.whole_cores = by_config}, TestNode::Boot::kLater);
  node.SetOffline(Cpus("1,3,5,7"));
  Must(node.Start());
  const CpuSet held =
      node.Launch("db", {{"cpudevnuma000", 2}}, by_config ? Json() : Json{{"cores", "whole"}});
  const CpuSet cores = WholeCoresOf(node.machine, held);
  REQUIRE(cores.size() == 4);
  node.StartContainer({.id = "plain"});

  node.SetOffline({});
  CHECK(node.clock.AdvanceUntil(
      [&] { return node.runtime.CpusOf("plain") == node.machine.online - cores; }));
  CHECK(node.runtime.CpusOf("db") == held);
  const int rest = by_config ? 2 : 3;
  CHECK_FALSE(node.Launch("other", {{"cpudevnuma000", rest}}).Intersects(cores));
  node.Allocate(AllocatedClaim("more", {{"cpudevnuma000", 2}}));
  CHECK_FALSE(node.Prepare("more").ok());

  node.Finish("db");
  CHECK(Eventually([&] { return node.runtime.CpusOf("plain").Contains(cores); }));
}

TEST_CASE("A quiet claim gets the tickless CPUs, and another claim does not") {
  TestNode node({.cores_per_l3 = 8}, {.tuning = {.enabled = true}}, TestNode::Boot::kLater);
  Machine machine = node.machine;
  machine.tickless = Cpus("1-2,6-7");
  WriteSysfs(machine, node.paths().host_root);
  Must(node.Start());
  CHECK_FALSE(node.Launch("ordinary", {{"cpudevnuma000", 2}}).Intersects(machine.tickless));
  CHECK(node.Launch("quiet", {{"cpudevnuma000", 4}}, {{"quiet", true}}) == machine.tickless);
}

}  // namespace
}  // namespace dra_cpu::testing
