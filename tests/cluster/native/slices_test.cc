#include "tests/cluster/harness/cluster.h"

namespace dra_cpu::e2e {
namespace {

TEST_CASE("The node publishes every level, in slices that it owns", "[api]") {
  Cluster cluster;
  const std::string node_uid = TextAt(cluster.Get({"node", kNodeName}), "metadata", "uid");
  const Json slices = cluster.driver().Slices();
  REQUIRE_FALSE(slices.empty());
  for (const Json& slice : slices) {
    const Json& owner = At(slice, "metadata", "ownerReferences").at(0);
    CHECK(TextAt(owner, "kind") == "Node");
    CHECK(TextAt(owner, "uid") == node_uid);
  }

  const auto capacities = cluster.driver().Capacities();
  const int grantable = cluster.Online().size() - 1;  // All but the floor.
  CHECK(capacities.at("cpudevmachine") == grantable);
  CHECK(capacities.at("budgetmachine") == grantable);
  CHECK(capacities.contains("cpudevsocket000"));
  CHECK(capacities.contains("cpudevnuma000"));
}

TEST_CASE("Deleted and edited slices are restored", "[api]") {
  Cluster cluster;
  const auto published = cluster.driver().Capacities();
  const auto read = [&] { return cluster.driver().Capacities(); };
  const auto first_slice = [&] {
    return TextAt(cluster.driver().Slices().at(0), "metadata", "name");
  };

  cluster.Kubectl({"delete", "resourceslice", first_slice(), "--wait=false"});
  CHECK(Settled(published, read) == published);

  cluster.Kubectl({"patch", "resourceslice", first_slice(), "--type=json",
                   R"(--patch=[{"op": "remove", "path": "/spec/devices/0"}])"});
  CHECK(Settled(published, read) == published);
}

TEST_CASE("The driver's account may write only its own node's slices", "[api]") {
  Cluster cluster;
  const std::string token = cluster.rig().Kubectl(
      {"create", "token", "dra-cpu", "--namespace=kube-system", "--bound-object-kind=Pod",
       "--bound-object-name=" + TextAt(cluster.driver().GetPod(), "metadata", "name")});
  const auto create = [&](const std::string& node, const std::string& driver) {
    const Json pool = {{"name", node}, {"generation", 1}, {"resourceSliceCount", 1}};
    const Json slice = {{"apiVersion", "resource.k8s.io/v1"},
                        {"kind", "ResourceSlice"},
                        {"metadata", {{"name", "trial"}}},
                        {"spec", {{"driver", driver}, {"nodeName", node}, {"pool", pool}}}};
    return cluster.TryKubectl({"create", "--dry-run=server", "--filename=-",
                               "--kubeconfig=/dev/null", "--server=https://10.96.0.1",
                               "--certificate-authority=/run/rig/ca.crt", "--token=" + token},
                              Dump(slice));
  };
  CHECK_NOTHROW(create(kNodeName, "dra.cpu").Checked());
  CHECK_THAT(create("other-node", "dra.cpu").err, Catch::Contains("may write only"));
  CHECK_THAT(create(kNodeName, "gpu.example.com").err, Catch::Contains("may write only"));
}

}  // namespace
}  // namespace dra_cpu::e2e
