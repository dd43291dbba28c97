#include "driver/api/pod_reader.h"
#include "driver/ledger/store.h"
#include "driver/plan/node_plan.h"
#include "tests/test_node/test_node.h"

namespace dra_cpu::testing {
namespace {

// It uses the claim "db", and has a read-only volume at `path`.
Json JoiningPod(const std::string& name_space, const std::string& path) {
  Json pod = Json::parse(R"({"metadata": {"name": "late", "uid": "late-uid"}, "spec": {
      "resourceClaims": [{"name": "cpus", "resourceClaimName": "db"}],
      "containers": [{"name": "app", "resources": {"claims": [{"name": "cpus"}]},
                      "volumeMounts": [{"name": "files", "readOnly": true}]}]}})");
  pod["metadata"]["namespace"] = name_space;
  pod["spec"]["containers"][0]["volumeMounts"][0]["mountPath"] = path;
  return pod;
}

TEST_CASE("A CDI spec loses the mounts that would stop a pod which joins its claim") {
  TestNode node;
  const CpuSet cpus = node.Launch("db", {{}});
  const auto spec_has_mounts = [&] {
    const auto specs = Must(ledger::ReadCpuSpecs(node.paths().cdi_dir));
    return !specs.begin()->second.devices.at(0).mounts.empty();
  };
  REQUIRE(spec_has_mounts());
  node.api.Put("/api/v1/namespaces/default/pods/late", JoiningPod("default", "/opt"));
  CHECK(Eventually([&] { return !spec_has_mounts(); }));

  node.api.Erase("/api/v1/namespaces/default/pods/late");
  Must(node.Start());
  CHECK_FALSE(spec_has_mounts());
  CHECK(node.CpusOfClaim("db") == cpus);
  node.ExpectRulesHold();
}

TEST_CASE("Mounts are left to NRI only if they are in the way, and NRI can add them") {
  const auto [name_space, path, mode, left] =
      GENERATE(table<std::string, std::string, Pinning, size_t>({
          {"default", "/opt", Pinning::kNri, 1},
          {"default", "/var/run", Pinning::kNri, 1},
          {"default", "/data", Pinning::kNri, 0},
          {"other", "/opt", Pinning::kNri, 0},
          {"default", "/opt", Pinning::kOff, 0},
      }));
  CAPTURE(name_space, path, mode);
  const auto claim = std::make_shared<const model::Claim>(
      model::Claim{.ref = {"default", "db", "db-uid"}, .grants = {{.request = "cpus"}}});
  const plan::Planner planner(
      std::make_shared<const ledger::Snapshot>(
          ledger::Snapshot{Must(ledger::MakeLayout(MakeMachine(kTwoSockets), {.pinning = mode})),
                           {{"db-uid", claim}}}),
      {});
  const auto pod = std::make_shared<const model::Pod>(api::ReadPod(JoiningPod(name_space, path)));
  CHECK(planner.PlanNode({}, {{pod->ref.uid, pod}}).blocking_claims.size() == left);
}

}  // namespace
}  // namespace dra_cpu::testing
