#include <algorithm>

#include "tests/cluster/harness/cluster.h"

namespace dra_cpu::e2e {
namespace {

TEST_CASE("The facts behind the rules tell a holder from a plain container") {
  Cluster cluster;
  Pod pod = PodWith("both", {});
  pod.init_containers.push_back({.name = "first", .command = {"true"}});
  pod.containers.push_back({.name = "plain", .claims = Words()});
  cluster.Start(pod);
  cluster.CheckRules();

  const std::set<std::string> claim = {TextAt(cluster.ClaimOf("both"), "metadata", "uid")};
  testing::NodeFacts facts = GatherFacts(cluster.rig());
  const auto container = [&](const std::string& name) -> testing::ContainerFacts& {
    const auto found = std::ranges::find(facts.containers, cluster.name() + "/both/" + name,
                                         &testing::ContainerFacts::name);
    REQUIRE(found != facts.containers.end());
    return *found;
  };
  CHECK(facts.live_claim_uids == claim);
  CHECK(container("app").claim_uids == claim);
  CHECK(container("app").cpus == cluster.CpusOf("both"));
  CHECK(container("plain").claim_uids.empty());

  container("plain").cpus = facts.online;
  CHECK(testing::BrokenRules(facts).size() == 1);
}

}  // namespace
}  // namespace dra_cpu::e2e
