// The chart's policies on mistakes, held against the daemon's own parser.
#include <regex>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "driver/base/names.h"
#include "driver/prepare/parameters.h"
#include "tests/cluster/harness/cluster.h"

namespace dra_cpu::e2e {
namespace {

using Catch::Contains;

constexpr char kClaimKind[] = "ResourceClaim";
constexpr char kTemplateKind[] = "ResourceClaimTemplate";
constexpr char kClassKind[] = "DeviceClass";

Json OpaqueEntry(const Json& parameters, const std::string& driver = kDriverName) {
  return {{"opaque", {{"driver", driver}, {"parameters", parameters}}}};
}

Json CpuConfigEntry(const std::string& cpu_config, const std::string& driver = kDriverName) {
  return OpaqueEntry({{"cpuConfig", JsonOf(cpu_config)}}, driver);
}

// A claim or template that asks `device_class` for a device, or a class whose name ends in it.
Json Configured(const std::string& kind, const std::vector<Json>& config,
                const std::string& device_class = kNumaClass) {
  Json object =
      ToJson(Claim{.name = "own", .requests = {{.device_class = device_class, .cpus = 0}}});
  object["kind"] = kind;
  object["spec"]["devices"]["config"] = config;
  if (kind == kTemplateKind) object["spec"] = {{"spec", object["spec"]}};
  if (kind == kClassKind) {
    object["metadata"]["name"] = "own." + device_class;
    object["spec"] = {{"config", config}};
  }
  return object;
}

Json ClaimWithRequests(const std::string& requests, const std::vector<Json>& config = {}) {
  Json claim = Configured(kClaimKind, config);
  claim["spec"]["devices"]["requests"] = JsonOf(requests);
  return claim;
}

Json ClassSelecting(const std::string& expression) {
  Json device_class = Configured(kClassKind, {}, "example.com");
  device_class["spec"]["selectors"][0]["cel"]["expression"] = expression;
  return device_class;
}

// Why the policy refuses each object, or "" if the server would create it. One kubectl asks for
// all.
Words RefusalsOf(std::vector<Json> objects) {
  for (size_t i = 0; i < objects.size(); ++i) {
    Json& name = objects[i]["metadata"]["name"];
    name = absl::StrCat("case-", i, ".", TextAt(name));
  }
  const Output output = Rig::Current().Exec(
      {"kubectl", "create", "--dry-run=server", "--validate=false", "--filename=-"},
      {.input = Dump({{"apiVersion", "v1"}, {"kind", "List"}, {"items", objects}})});
  const std::regex refused(R"("case-(\d+)\..*'mistakes\.dra\.cpu' denied request: (.+))");
  Words refusals(objects.size());
  for (const std::string& line : Words(absl::StrSplit(output.err, '\n', absl::SkipEmpty()))) {
    std::smatch match;
    if (!std::regex_search(line, match, refused)) throw std::runtime_error(line);
    refusals.at(std::stoul(match[1])) = match[2];
  }
  return refusals;
}

// A policy takes a moment to apply. This one tells the chart's two modes apart.
void AwaitPolicy(bool judges_default_class) {
  const Json typo = CpuConfigEntry(R"({"moveable": false})");
  Await("the policy on mistakes", [&] {
    const Words refusals =
        RefusalsOf({Configured(kClaimKind, {typo}), Configured(kClaimKind, {typo}, kDriverName)});
    return !refusals[0].empty() && !refusals[1].empty() == judges_default_class;
  });
}

struct Judged {
  Json object;
  std::string refusal;  // A part of it. Empty if the object must be admitted.
  bool at_end = false;  // Whether nothing may follow that part.
};

void CheckJudged(const std::vector<Judged>& cases) {
  std::vector<Json> objects;
  objects.reserve(cases.size());
  for (const Judged& one : cases) objects.push_back(one.object);
  const Words refusals = RefusalsOf(objects);
  for (size_t i = 0; i < cases.size(); ++i) {
    INFO(Dump(cases[i].object).substr(0, 600));
    if (cases[i].refusal.empty()) {
      CHECK(refusals[i] == "");
    } else if (cases[i].at_end) {
      CHECK_THAT(refusals[i], Catch::EndsWith(cases[i].refusal));
    } else {
      CHECK_THAT(refusals[i], Contains(cases[i].refusal));
    }
  }
}

// The policy must admit what the daemon accepts, and else give the advice that ends its error.
Judged AsTheDaemonJudges(const std::string& kind, const std::vector<Json>& config) {
  const std::string error(prepare::ParametersFor(config, "cpus").status().message());
  static const std::regex last_clause("[^;: ][^;:]*$");
  std::smatch advice;
  std::regex_search(error, advice, last_clause);
  return {Configured(kind, config), advice.str(), /*at_end=*/true};
}

TEST_CASE("The policy and the daemon agree on every key, word and pair of them", "[api]") {
  AwaitPolicy(true);
  std::vector<Judged> cases;
  std::vector<Json> earlier;
  for (const model::Option& option : model::AllOptions()) {
    const std::string& key = option.key;
    const Words values =
        option.words.empty() ? Words{key == "cpuset" ? "4-7" : "10"} : option.words;
    const auto add = [&](const Json& cpu_config) {
      cases.push_back(AsTheDaemonJudges(kClaimKind, {CpuConfigEntry(Dump(cpu_config))}));
    };
    add({{key, "nonsense"}});  // The advice lists the words, so the policy can have no more.
    add({{key, nullptr}});
    for (const std::string& value : values) {
      add({{key, value}});
      for (Json pair : earlier) {
        pair[key] = value;
        add(pair);
      }
    }
    for (const std::string& value : values) earlier.push_back({{key, value}});
  }
  CheckJudged(cases);
}

TEST_CASE("The policy and the daemon agree on odd spellings, in claims, templates and classes",
          "[api]") {
  AwaitPolicy(true);
  std::vector<Judged> cases;
  for (const Json& parameters : JsonOf(R"([
      {}, {"apiVersion": " V1Alpha1"}, {"apiVersion": null}, {"apiVersion": "v1"}, {"apiVersion": 1},
      {"movable": false}, {"kind": null}, {"cpuconfig": {}},
      {"cpuConfig": null}, {"cpuConfig": " "}, {"cpuConfig": []}, {"cpuConfig": {}},
      {"cpuConfig": "whole"}, {"cpuConfig": [{"movable": false}]}, {"cpuConfig": false},
      {"cpuConfig": {"moveable": false}}, {"cpuConfig": {"Movable": null}},
      {"cpuConfig": {"movable": " True\n", "cores": "WHOLE"}}])")) {
    for (const char* kind : {kClaimKind, kTemplateKind, kClassKind}) {
      cases.push_back(AsTheDaemonJudges(kind, {OpaqueEntry(parameters)}));
    }
  }
  for (const Json& value : JsonOf(R"([true, false, " False\t", "", " ", [], {}, 0, 1.5, "yes",
                                      [true], [[]], {"a": 1}, "a: b"])")) {
    cases.push_back(
        AsTheDaemonJudges(kClaimKind, {OpaqueEntry({{"cpuConfig", {{"align", value}}}})}));
  }
  for (const Json& value :
       JsonOf(R"([0, "007", "4-4", "9-10", " 4 - 5 ,\t8\n", "4\u0000", "", [], {},
      [4, "6-7,9"], [null, "", [], {}], ["4\n", null], -1, 1.5, true, "10-9", "1,,2", "1,", ",", "1-",
      "1-2-3", "1 2", "0x0f", "+1", [[1]], {"a": 1}, [1, "x"]])")) {
    for (const Json& movable : {Json(), Json(true)}) {
      const Json config = {{"cpuset", value}, {"movable", movable}};
      cases.push_back(AsTheDaemonJudges(kClaimKind, {OpaqueEntry({{"cpuConfig", config}})}));
    }
  }

  // One entry overrides another, and a claim its class.
  const Json spread_cpuset = CpuConfigEntry(R"({"cpuset": 4, "spread": "numa"})");
  cases.push_back(
      AsTheDaemonJudges(kClaimKind, {spread_cpuset, CpuConfigEntry(R"({"spread": "none"})")}));
  cases.push_back(AsTheDaemonJudges(
      kClaimKind, {CpuConfigEntry(R"({"movable": true})"), CpuConfigEntry(R"({"cpuset": 4})")}));
  cases.push_back({Configured(kClassKind, {spread_cpuset}), ""});
  CheckJudged(cases);
}

TEST_CASE("Near misses of the driver's name are refused, and other drivers are left alone",
          "[api]") {
  AwaitPolicy(true);
  const std::string fix = "the CPU driver is named dra.cpu";
  const std::string nonsense = R"({"nonsense": 1})";
  std::vector<Judged> cases;
  for (const char* kind : {kClaimKind, kTemplateKind, kClassKind}) {
    for (const char* driver : {"dra-cpu", "DRA.CPU", "cpu.dra", "dra-driver-cpu", "numa.dra.cpu"}) {
      cases.push_back(
          {Configured(kind, {OpaqueEntry(Json::object(), driver)}, "example.com"), fix});
    }
    for (const char* driver : {"dra.gpu", "cpu.dra.example.com", "dra.cpu.example.com"}) {
      cases.push_back({Configured(kind, {CpuConfigEntry(nonsense, driver)}, driver), ""});
    }
    cases.push_back(
        {Configured(kind, {CpuConfigEntry("{}", "dra.cup")}, "own.socket.dra.cpu"), fix});
    cases.push_back({Configured(kind, {OpaqueEntry(JsonOf(nonsense), "dra.net")}), ""});
    cases.push_back(
        {Configured(kind, {CpuConfigEntry(nonsense)}, "example.com"), "cpuConfig.nonsense"});
  }
  cases.push_back(
      {ClaimWithRequests(R"([{"name": "cpus", "exactly": {"deviceClassName": "dra.cpu"}},
                                         {"name": "gpu", "exactly": {"deviceClassName": "gpu"}}])",
                         {CpuConfigEntry(nonsense, "gpu.example.com")}),
       ""});
  cases.push_back({ClaimWithRequests("null", {CpuConfigEntry(nonsense, "gpu.example.com")}), ""});
  cases.push_back({ClaimWithRequests("null", {CpuConfigEntry(nonsense)}), "cpuConfig.nonsense"});
  cases.push_back({ClassSelecting("device.driver == 'dra-cpu' && true"), fix});
  cases.push_back({ClassSelecting(R"(device.driver == "dra.cpu")"), ""});
  cases.push_back({ClassSelecting(R"(device.driver == "dra.gpu")"), ""});
  cases.push_back({ClassSelecting("device.driver == 'dra-cpu' || device.driver == 'dra.cpu'"), ""});
  CheckJudged(cases);
}

TEST_CASE("A capacity is admitted if the daemon publishes it, or if it is another driver's",
          "[api]") {
  AwaitPolicy(true);
  std::vector<Judged> cases;
  const auto add = [&](const std::string& device_class, const std::string& capacity,
                       const std::string& refusal, const char* amount = "2Gi") {
    Json request = {{"deviceClassName", device_class}};
    request["capacity"]["requests"][capacity] = amount;
    Json claim = Configured(kClaimKind, {});
    claim["spec"]["devices"]["requests"][0]["exactly"] = request;
    cases.push_back({claim, refusal});

    request["name"] = "second";
    Json choosing = Configured(kTemplateKind, {});
    choosing["spec"]["spec"]["devices"]["requests"][0] = {
        {"name", "cpus"},
        {"firstAvailable", {{{"name", "first"}, {"deviceClassName", kNumaClass}}, request}}};
    cases.push_back({choosing, refusal});
  };
  Json published = Json::object();
  Await("the driver's slices", [&] {
    for (const Json& slice : Driver(Rig::Current()).Slices()) {
      for (const Json& device : At(slice, "spec", "devices")) {
        if (device.contains("capacity")) published.update(At(device, "capacity"));
      }
    }
    return !published.empty();
  });
  for (const auto& capacity : published.items()) add(kNumaClass, capacity.key(), "");
  for (const char* device_class : {kDriverName, kMachineClass, "fast.numa.dra.cpu"}) {
    add(device_class, "cpu", R"(no capacity "cpu"; use dra.cpu/cpu)");
  }
  add(kSocketClass, "dra.cpu/memory", "use class numa.dra.cpu");
  add("own.machine.dra.cpu", "dra.cpu/hugepages2Mi", "use class numa.dra.cpu");
  add(kNumaClass, "dra.cpu/hugepages1Gi", "for eight pages of 1Gi, write 8Gi", "8");
  add("own-class", "dra.cpu/cpus", "use dra.cpu/cpu");
  add("gpu.example.com", "cpu", "");
  add("hydra.cpu", "cpu", "");
  CheckJudged(cases);
}

std::string Repeated(const std::string& text, size_t times) {
  return absl::StrJoin(Words(times, text), ",");
}

// Past the server's cost limit the policy would admit them in silence.
TEST_CASE("A mistake at the end of the largest objects is still found", "[api]") {
  AwaitPolicy(true);
  const std::string wide_range = "1" + std::string(70, ' ') + "-2";
  std::vector<Judged> cases;
  for (const std::string& cpuset :
       {"[" + Repeated("1", 5000) + "]", '"' + Repeated("1-2", 2500) + '"',
        "[" + Repeated('"' + wide_range + '"', 128) + "]"}) {
    std::vector<Json> config(31,
                             CpuConfigEntry(R"({"align": true, "cores": "any", "isolated": "avoid",
        "memory": "any", "movable": false, "shared": "auto", "spread": "none", "cpuset": )" +
                                            cpuset + "}"));
    config.push_back(CpuConfigEntry(R"({"cpuset": "2-1"})"));
    cases.push_back({Configured(kClaimKind, config), "cpuConfig.cpuset"});
  }

  Json many_keys;
  for (int i = 0; i < 1000; ++i) many_keys["cpuConfig"][std::to_string(i)] = 1;
  cases.push_back(
      {Configured(kClassKind, std::vector(32, OpaqueEntry(many_keys))), "unknown parameter"});
  cases.push_back(
      {Configured(kClassKind, {OpaqueEntry({{std::string(9000, 'k'), 1}})}), "go under cpuConfig"});

  Json requests;
  for (int i = 0; i < 32 * 8; ++i) {
    Json alternative = {{"name", absl::StrCat("a", i)},
                        {"deviceClassName", std::string(240, 'c') + ".numa.dra.cpu"}};
    alternative["capacity"]["requests"][i < 32 * 8 - 1 ? kCpuCapacity : "cpu"] = 1;
    requests[i / 8]["name"] = absl::StrCat("r", i / 8);
    requests[i / 8]["firstAvailable"].push_back(alternative);
  }
  cases.push_back({ClaimWithRequests(Dump(requests)), "no capacity"});

  Json selecting = ClassSelecting("device.driver == 'dra-cpu'");
  Json& selectors = selecting["spec"]["selectors"];
  const Json longest = {
      {"cel", {{"expression", "device.driver == '" + std::string(10'000, 'd') + "'"}}}};
  selectors.insert(selectors.begin(), 31, longest);
  cases.push_back({selecting, "is named dra.cpu"});
  CheckJudged(cases);
}

TEST_CASE("What may be dra-driver-cpu's is left alone, and what exists keeps working", "[api]") {
  const std::string old_class = "deviceclass/own.example.com";
  Cluster cluster;
  cluster.Defer([&] { cluster.Kubectl({"delete", old_class, "--ignore-not-found"}); });
  const Json foreign_key = OpaqueEntry({{"kind", "CPUConfig"}});
  const Json near_miss = CpuConfigEntry(R"({"movable": false})", "dra-cpu");

  cluster.driver().UpgradeWithoutWaiting({"deviceClasses.createDefault=false"});
  AwaitPolicy(false);
  CheckJudged({{Configured(kTemplateKind, {foreign_key}, "own-class"), ""},
               {ClaimWithRequests(R"([{"name": "cpus", "firstAvailable": [
                   {"name": "new", "deviceClassName": "numa.dra.cpu"},
                   {"name": "old", "deviceClassName": "dra.cpu"}]}])",
                                  {foreign_key}),
                ""},
               {Configured(kTemplateKind, {foreign_key}, "own.machine.dra.cpu"), "unknown key"},
               {Configured(kClassKind, {foreign_key}), "unknown key"}});
  Json claim = Configured(kClaimKind, {foreign_key}, kDriverName);
  claim["metadata"]["finalizers"] = Words{"example.com/hold"};
  cluster.Apply(claim);
  cluster.Apply(Configured(kTemplateKind, {near_miss}, kDriverName));
  const auto apply_class = [&](const std::vector<Json>& config) {
    Json device_class = ClassSelecting("device.driver == 'dra-cpu'");
    device_class["spec"]["config"] = config;
    cluster.Apply(device_class);
  };
  apply_class({foreign_key});

  cluster.driver().UpgradeWithoutWaiting({});
  AwaitPolicy(true);
  cluster.Kubectl({"label", "resourceclaim/own", "resourceclaimtemplate/own", old_class, "a=b"});
  cluster.Kubectl({"delete", "resourceclaim/own", "--wait=false"});
  cluster.Kubectl({"patch", "resourceclaim/own", "--type=merge",
                   R"(--patch={"metadata": {"finalizers": null}})"});
  apply_class({foreign_key, CpuConfigEntry(R"({"align": false})")});
  CHECK_THROWS_WITH(apply_class({foreign_key, CpuConfigEntry(R"({"align": 1})")}),
                    Contains("cpuConfig.align"));

  // A pod still gets its claim from the template. A copy shows what the claim controller was told.
  cluster.Create(Pod{.name = "old", .patch = R"({"nodeSelector": {"no": "node"},
      "resourceClaims": [{"name": "cpus", "resourceClaimTemplateName": "own"}]})"});
  Json made = Configured(kClaimKind, {near_miss});
  made["metadata"]["annotations"] = At(cluster.ClaimOf("old"), "metadata", "annotations");
  const Output output =
      cluster.TryKubectl({"create", "--dry-run=server", "--filename=-"}, Dump(made));
  CHECK(output.ok());
  CHECK_THAT(output.err, Contains("Warning") && Contains("is named dra.cpu"));
}

}  // namespace
}  // namespace dra_cpu::e2e
