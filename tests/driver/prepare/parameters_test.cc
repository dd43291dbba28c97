#include "driver/prepare/parameters.h"

#include "tests/support/checks.h"
#include "tests/test_node/claim_builder.h"

namespace dra_cpu::testing {
namespace {

absl::StatusOr<model::ClaimOptions> ParametersOf(const std::string& cpu_config) {
  return prepare::ParametersFor(Json::array({ConfigEntry(Json::parse(cpu_config))}), "cpus");
}

bool IsFixed(const model::ClaimOptions& options) {
  return !options.movable || !FixedBy(options).empty();
}

TEST_CASE("Each word of each option is read, and written as itself unless it is the default") {
  for (const model::Option& option : model::AllOptions()) {
    size_t defaults = 0;
    for (const std::string& word : option.words) {
      CAPTURE(option.key, word);
      const model::ClaimOptions options = Must(ParametersOf(Dump({{option.key, word}})));
      if (options == model::ClaimOptions()) {
        ++defaults;
      } else {
        CHECK(model::Spelling(option.write(options)) == word);
      }
    }
    CHECK(defaults <= 1);
  }
}

TEST_CASE("The claim's parameters override the class's, key by key and in any order") {
  const Json configs = {
      ConfigEntry({{"shared", "never"}}),
      ConfigEntry({{"shared", "always"}, {"spread", "numa"}}, {}, "FromClass"),
  };
  const model::ClaimOptions parameters = Must(prepare::ParametersFor(configs, "cpus"));
  CHECK(parameters.sharing == model::Sharing::kNever);
  CHECK(parameters.spread == allocator::Spread::kNuma);
  CHECK_FALSE(IsFixed(parameters));
}

TEST_CASE("A claim can fix itself in place in a class that says movable") {
  const Json configs = {ConfigEntry({{"movable", true}}, {}, "FromClass"),
                        ConfigEntry({{"cpuset", "4"}})};
  CHECK(IsFixed(Must(prepare::ParametersFor(configs, "cpus"))));
}

TEST_CASE("An entry applies to the requests that it names, and to their subrequests") {
  const auto [requests, request, applies] =
      GENERATE(table<std::vector<std::string>, std::string, bool>({{{}, "a", true},
                                                                   {{"b", "a"}, "a", true},
                                                                   {{"a"}, "a/x", true},
                                                                   {{"a/x"}, "a/x", true},
                                                                   {{"a/y"}, "a/x", false},
                                                                   {{"a"}, "ab", false}}));
  const Json configs = Json::array({ConfigEntry({{"align", false}}, requests)});
  CHECK(Must(prepare::ParametersFor(configs, request)).align == !applies);
}

TEST_CASE("Another driver's parameters are not read") {
  Json entry = ConfigEntry({{"nonsense", 1}});
  entry["opaque"]["driver"] = "gpu.example.com";
  CHECK(prepare::ParametersFor(Json::array({entry}), "cpus").ok());
}

TEST_CASE("Only some parameters fix a claim in place") {
  const auto [config, fixed] =
      GENERATE(table<std::string, bool>({{R"({"movable": false})", true},
                                         {R"({"movable": "false"})", true},
                                         {R"({"movable": "False"})", true},
                                         {R"({"cores": " Whole "})", true},
                                         {R"({"cpuset": "1"})", true},
                                         {R"({"cores": "whole"})", true},
                                         {R"({"isolated": "require"})", true},
                                         {R"({"shared": "always"})", true},
                                         {R"({"memory": "local"})", true},
                                         {R"({"isolated": "prefer", "spread": "numa"})", false},
                                         {R"({"shared": "never", "align": false})", false},
                                         {"null", false}}));
  CAPTURE(config);
  CHECK(IsFixed(Must(ParametersOf(config))) == fixed);
}

TEST_CASE("An empty value sets nothing, wherever it is") {
  const Json blank = Json::parse(GENERATE("null", R"("")", R"(" ")", "[]", "{}"));
  CAPTURE(Dump(blank));
  Json all;
  for (const char* key :
       {"movable", "align", "memory", "cpuset", "cores", "spread", "isolated", "shared"}) {
    all[key] = blank;
  }
  Json configs = {
      ConfigEntry({{"align", false}}, {}, "FromClass"), ConfigEntry(all), ConfigEntry(blank),
      ConfigEntry({{"cpuset", Json::array({blank})}}),  ConfigEntry({}),  ConfigEntry({})};
  configs[4]["opaque"]["parameters"]["apiVersion"] = blank;
  configs[5]["opaque"]["parameters"] = blank;
  const model::ClaimOptions parameters = Must(prepare::ParametersFor(configs, "cpus"));
  CHECK_FALSE(IsFixed(parameters));
  CHECK_FALSE(parameters.align);
  CHECK(Must(ParametersOf(Dump({{"movable", blank}, {"cpuset", 4}}))).cpuset == CpuSet{4});
}

TEST_CASE("A cpuset may be typed in several ways") {
  const auto [text, cpus] = GENERATE(table<std::string, CpuSet>(
      {{R"("4-5, 8")", {4, 5, 8}}, {"4", {4}}, {R"([4, "6-7"])", {4, 6, 7}}}));
  CHECK(Must(ParametersOf("{\"cpuset\": " + text + "}")).cpuset == cpus);
}

TEST_CASE("A bad parameter is an error that names it") {
  const auto [config, error] = GENERATE(table<std::string, std::string>(
      {{R"({"moveable": false})", "cpuConfig.moveable: unknown parameter"},
       {R"({"cores": "full"})", "cpuConfig.cores: \"full\" is not allowed; use any or whole"},
       {R"({"align": 1})", "cpuConfig.align: 1 is not allowed; use true or false"},
       {R"({"cpuset": "7-3"})", "cpuConfig.cpuset"},
       {R"({"cpuset": "0-4000000000"})", "cpuConfig.cpuset"},
       {R"({"cpuset": "1,,2"})", "an id is missing"},
       {R"({"cpuset": "0-16384"})", "more than the limit of 16384 CPUs"},
       {R"({"cpuset": ["0-8191", "0-8191", 0]})", "more than the limit of 16384 CPUs"},
       {R"({"moveable": null})", "cpuConfig.moveable: unknown parameter"},
       {R"({"cpuset": "1", "spread": "numa"})", "`spread: numa` cannot choose"},
       {R"({"cpuset": "1", "movable": true})", "`movable: true` and `cpuset`"},
       {R"("whole")", "cpuConfig must be a mapping"}}));
  CHECK_THAT(ErrorOf(ParametersOf(config)), Catch::Contains(error));
}

TEST_CASE("Options outside cpuConfig, and other versions, are errors") {
  const auto [key, error] = GENERATE(table<std::string, std::string>(
      {{"movable", "go under cpuConfig"}, {"apiVersion", "use v1alpha1"}}));
  Json entry = ConfigEntry({}, {}, "FromClass");
  entry["opaque"]["parameters"][key] = "v2";
  CHECK_THAT(ErrorOf(prepare::ParametersFor(Json::array({entry}), "cpus")),
             Catch::StartsWith("the DeviceClass's parameters") && Catch::Contains(error));
}

}  // namespace
}  // namespace dra_cpu::testing
