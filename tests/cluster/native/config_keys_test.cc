// The chart checks driverConfig so that Helm can refuse a mistake before any node sees it. These
// tests keep its copy of the rules from drifting away from the daemon's.
#include <set>

#include "absl/strings/str_split.h"
#include "driver/base/yaml.h"
#include "driver/config/config.h"
#include "tests/cluster/harness/cluster.h"

namespace dra_cpu::e2e {
namespace {

// A pod has its own node name and credentials, so the chart refuses any value for these.
bool IsOnlyForFiles(const std::string& key) {
  return key == "hostnameOverride" || key == "kubeconfig";
}

Json ChartSchema() {
  return JsonOf(testing::ReadText(SourcePath("manifests/chart/values.schema.json")));
}

const Json& KeySchemas(const Json& schema) {
  return At(schema, "properties", "driverConfig", "properties");
}

// Every value of every enum in a part of the schema.
void AddEnumValues(const Json& schema, const Json& part, std::set<Json>& values) {
  if (!part.is_structured()) return;
  for (const auto& [name, child] : part.items()) {
    if (name == "enum") values.insert(child.begin(), child.end());
    if (name == "$ref" && child != "#/definitions/cpulist") {  // That one refers to itself.
      AddEnumValues(schema, schema.at(Json::json_pointer(TextAt(child).substr(1))), values);
    }
    if (name != "additionalProperties") AddEnumValues(schema, child, values);
  }
}

absl::Status DaemonVerdict(const std::string& text) {
  const testing::TempDir dir;
  return LoadConfig(testing::WriteText(dir / "config.yaml", text)).status();
}

// The words that the daemon offers in place of a wrong one, if it has a list.
Words DaemonChoices(const Json& wrong_config) {
  const std::string error(DaemonVerdict(Dump(wrong_config)).message());
  const std::string lead = "is not known; use ";
  const size_t start = error.find(lead);
  if (start == std::string::npos) return {};
  return absl::StrSplit(error.substr(start + lead.size()), " or ");
}

void CheckBothAgreeOn(const Json& config) {
  INFO(Dump(config));
  const Output chart = Rig::Current().Exec(
      {"helm", "template", SourcePath("manifests/chart"), "--kube-version=1.34.3",
       "--show-only=templates/daemonset.yaml", "--set-json=driverConfig=" + Dump(config)});
  const absl::Status daemon = DaemonVerdict(Dump(config));
  INFO("the chart: " << chart.err << "the daemon: " << daemon.ToString());
  CHECK(chart.ok() == daemon.ok());
  if (!chart.ok()) return;
  const YAML::Node pod = YAML::Load(chart.out)["spec"]["template"];
  CHECK(DaemonVerdict(pod["metadata"]["annotations"]["dra.cpu/config"].Scalar()).ok());
}

TEST_CASE("The chart and the daemon accept every configuration key empty", "[api]") {
  Json all_empty;
  for (const std::string& key : ConfigKeys()) all_empty[key] = "";
  CheckBothAgreeOn(all_empty);
}

TEST_CASE("The chart and the daemon accept the same values for each key", "[api]") {
  const Json schema = ChartSchema();
  for (const std::string& key : ConfigKeys()) {
    if (IsOnlyForFiles(key)) continue;
    std::set<Json> values = {"wrong", true, 7};
    AddEnumValues(schema, At(KeySchemas(schema), key), values);
    for (const std::string& word : DaemonChoices({{key, "wrong"}})) values.insert(word);
    // The test above tries empty values. dra-driver-cpu's chart has exposePCIeRoots off by default,
    // so ours drops that key with a note.
    values.erase("");
    values.erase(Json());
    if (key == "exposePCIeRoots") values = {"wrong", true};
    for (const Json& value : values) CheckBothAgreeOn({{key, value}});
  }

  std::set<Json> memories;
  AddEnumValues(schema, At(schema, "definitions", "memoryNodes", "additionalProperties"), memories);
  for (const std::string& word : DaemonChoices(JsonOf(R"({"memoryNodes": {"2": "wrong"}})"))) {
    memories.insert(word);
  }
  Json nodes;
  for (const Json& memory : memories) nodes[std::to_string(nodes.size())] = memory;
  CheckBothAgreeOn({{"memoryNodes", nodes}});
}

TEST_CASE("The chart and the daemon accept the same lists and combinations", "[api]") {
  for (const Json& config : JsonOf(R"([
      {"reservedCPUs": [0, "2-3"], "sharedCPUs": "4, 6"}, {"reservedCPUs": "0-3", "sharedCPUs": 3},
      {"reservedCPUs": {"cores": 2}, "sharedCPUs": {"percent": "2"}}, {"sharedCPUs": {"cpus": 1}},
      {"reservedCPUs": {"cores": 1, "percent": 1}}, {"sharedCPUs": {"percent": 100}},
      {"reservedCPUs": {"coresPerNUMANode": 1}, "sharedCPUs": 1, "reservedNamespaces": ["a", "b"]},
      {"reservedCPUs": 0, "reservedNamespaces": "a"}, {"reservedCPUs": 0, "reservedNamespaces": ["A*"]},
      {"reservedMemory": "1.5Gi"}, {"reservedMemory": "2GB"}, {"reservedMemory": "512m"},
      {"reservedCPUs": {"cores": 0}, "reservedNamespaces": "a"},
      {"levels": ["numa", "socket", "machine", "numa"]}, {"levels": ["numa", "core"]},
      {"levels": ["numa"], "groupBy": "socket"}, {"levels": ["socket"], "groupBy": "socket"},
      {"allocator": "external", "groupBy": "machine", "levels": ["machine"]},
      {"allocator": "external", "levels": ["numa", "socket"]},
      {"allocator": "external", "budgets": true}])")) {
    CheckBothAgreeOn(config);
  }
}

}  // namespace
}  // namespace dra_cpu::e2e
