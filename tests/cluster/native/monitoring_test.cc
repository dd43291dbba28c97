#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "driver/base/yaml.h"
#include "tests/cluster/harness/cluster.h"
#include "tests/cluster/harness/fetched.h"

namespace dra_cpu::e2e {
namespace {

using Catch::Contains;

TEST_CASE("Every alert fires when it should, and not before", "[api]") {
  const std::filesystem::path cases = SourcePath("tests/cluster/native/alert-cases.yaml");
  const Output output = Run({Fetched("promtool"), "test", "rules", cases});
  INFO(output.out << output.err);
  CHECK(output.ok());
  const YAML::Node rules = YAML::LoadFile(SourcePath("manifests/chart/alerts.yaml"));
  for (const YAML::Node& rule : rules["groups"][0]["rules"]) {
    CHECK_THAT(testing::ReadText(cases), Contains("{alertname=\"" + rule["alert"].Scalar() + "\""));
  }
}

TEST_CASE("Each alert links to its section of the manual, and claims keep their labels", "[api]") {
  const std::string rendered = Rig::Current().Helm(
      {"template", SourcePath("manifests/chart"), "--show-only=templates/monitoring.yaml",
       "--set=podMonitor.enabled=true,alerts.enabled=true,alerts.sourceURL=https://git.example/"});
  const std::vector<YAML::Node> objects = YAML::LoadAll(rendered);
  CHECK(objects.at(0)["spec"]["podMetricsEndpoints"][0]["honorLabels"].Scalar() == "true");
  const YAML::Node rules = objects.at(1)["spec"]["groups"][0]["rules"];
  REQUIRE(rules.size() > 0);
  for (const YAML::Node& rule : rules) {
    CHECK(rule["annotations"]["runbook_url"].Scalar() ==
          "https://git.example/docs/alerts.md#" + absl::AsciiStrToLower(rule["alert"].Scalar()));
  }
}

TEST_CASE("Every query of the dashboard finds data in a Prometheus that scrapes the daemon") {
  Cluster cluster;
  const Rig& rig = cluster.rig();
  cluster.driver().Upgrade({"dashboard.enabled=true", "metrics.perPod=true"});
  const Json maps =
      rig.Get({"configmaps", "--namespace=kube-system", "--selector=grafana_dashboard=1"});
  const Json dashboard = JsonOf(TextAt(maps.at("items").at(0), "data", "dra-cpu.json"));

  const testing::TempDir dir;
  const std::filesystem::path promtool = Fetched("promtool");
  const std::string config = absl::StrCat(
      "scrape_configs: [{job_name: dra-cpu, scrape_interval: 1s, honor_labels: true, ",
      "static_configs: [{targets: ['", TextAt(cluster.driver().GetPod(), "status", "podIP"),
      ":8080'], labels: {node: test-node, namespace: kube-system}}]}]");
  const Process prometheus(
      rig.Inside({promtool.parent_path() / "prometheus", "--web.listen-address=127.0.0.1:9090",
                  "--config.file", testing::WriteText(dir / "config.yaml", config),
                  "--storage.tsdb.path", dir / "data"}),
      {.timeout = seconds(900)});
  const auto await_data = [&](const std::string& query) {
    const std::string filled =
        absl::StrReplaceAll(query, {{"$node", "test-node"}, {"$__rate_interval", "5m"}});
    Await("data for " + filled, [&] {
      const Output output =
          rig.Exec({promtool, "query", "instant", "http://127.0.0.1:9090", filled});
      return absl::StrContains(output.out, "=>") && !absl::StrContains(output.out, "NaN");
    });
  };
  await_data("dra_cpu_ready == 1");
  cluster.Start(PodWith("pinned", {}));

  REQUIRE_FALSE(At(dashboard, "panels").empty());
  for (const Json& panel : At(dashboard, "panels")) {
    REQUIRE_FALSE(At(panel, "targets").empty());
    for (const Json& target : At(panel, "targets")) await_data(TextAt(target, "expr"));
  }
  await_data(absl::StrCat("dra_cpu_claimed_seconds_total{pod='pinned', namespace='", cluster.name(),
                          "'}"));
}

}  // namespace
}  // namespace dra_cpu::e2e
