#include "tests/cluster/native/model_node.h"

namespace dra_cpu::e2e {
namespace {

using Catch::Contains;

TEST_CASE("The scheduler counts each NUMA node's memory beside its CPUs", "[api]") {
  Cluster cluster;
  ModelNode node(cluster.rig(), {.sockets = 2, .cores_per_l3 = 8});  // Each has 16Gi.
  node.AwaitReady();
  const auto ask = [&](const std::string& name, const std::string& amounts) {
    cluster.Create(Claim{
        .name = name,
        .requests = {{.cpus = 2, .patch = R"({"capacity": {"requests": )" + amounts + "}}"}}});
  };
  for (const char* name : {"first", "second", "third"}) ask(name, R"({"dra.cpu/memory": "10Gi"})");
  CHECK(testing::Must(node.Prepare(Schedule(cluster, "first"))) == testing::Cpus("1-2"));
  CHECK(testing::Must(node.Prepare(Schedule(cluster, "second"))) == testing::Cpus("8-9"));
  CHECK_THAT(cluster.Explain("first"), Contains("with 10Gi of memory"));

  ask("paged", R"({"dra.cpu/hugepages1Gi": "8Gi"})");
  cluster.Create({ModelPod("third"), ModelPod("paged")});
  for (const char* pod : {"third", "paged"}) cluster.AwaitEvent(pod, "cannot allocate all claims");
  CHECK_THAT(cluster.Explain("third"),
             Contains("2 CPUs with 10Gi of memory") && Contains("none has all of that free"));
  CHECK_THAT(cluster.Explain("paged"), Contains("the most that any has is 16Gi of memory") &&
                                           Contains("waiting will not help"));
  CHECK_THAT(cluster.rig().Exec({BuildDir() / "dra-cpu", "nodes", "--by=numa"}).Checked(),
             Contains(" 6.0/16.0Gi "));
}

}  // namespace
}  // namespace dra_cpu::e2e
