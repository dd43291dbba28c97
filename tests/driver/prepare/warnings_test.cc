#include "driver/prepare/allocation.h"
#include "tests/support/checks.h"
#include "tests/test_node/test_node.h"

namespace dra_cpu::testing {
namespace {

// Each as a line "reason: message".
std::string WarningsOf(const Json& claim) {
  std::string lines;
  for (const model::Finding& warning : Must(prepare::ParseClaim(claim, kNodeName)).warnings) {
    lines += std::string(NameOf(warning.reason)) + ": " + warning.Message() + "\n";
  }
  return lines;
}

Json CpusAndGpu(const Json& config_entry) {
  Json claim = AllocatedClaim("both", {{}, {"gpu0", nullptr, "gpu", "gpu.example.com"}});
  claim["status"]["allocation"]["devices"]["config"].push_back(config_entry);
  return claim;
}

TEST_CASE("Class dra.cpu with no capacity keeps its default, with one warning") {
  const auto [request, spec, warns] = GENERATE(table<std::string, std::string, bool>(
      {{"cpus", R"({"exactly": {"deviceClassName": "dra.cpu"}})", true},
       {"cpus", R"({"exactly": {"deviceClassName": "dra.cpu", "capacity": {}}})", true},
       {"cpus", R"({"exactly": {"deviceClassName": "numa.dra.cpu"}})", false},
       {"cpus", R"({"exactly": {"deviceClassName": "dra.cpu",
                                "capacity": {"requests": {"dra.cpu/cpu": "1"}}}})",
        false},
       {"cpus/b", R"({"firstAvailable": [{"name": "a", "deviceClassName": "numa.dra.cpu"},
                                         {"name": "b", "deviceClassName": "dra.cpu"}]})",
        true},
       {"cpus/a", R"({"firstAvailable": [{"name": "a", "deviceClassName": "numa.dra.cpu"},
                                         {"name": "b", "deviceClassName": "dra.cpu"}]})",
        false}}));
  CAPTURE(request, spec);
  Json claim =
      AllocatedClaim("bare", {{"cpudevnuma000", 1, request}, {"cpudevnuma001", 1, request}});
  claim["spec"]["devices"]["requests"].emplace_back(Json::parse(spec))["name"] = "cpus";
  const prepare::ParsedClaim parsed = Must(prepare::ParseClaim(claim, kNodeName));
  CHECK(parsed.allocation.requests.at(0).cpu_count == 1);
  CHECK(parsed.warnings.size() == (warns ? 1 : 0));
  if (warns) {
    CHECK_THAT(WarningsOf(claim), Catch::StartsWith("CPUCapacityNotSet: claim bare: request " +
                                                    request + " names no capacity"));
  }
}

TEST_CASE("A claim's warnings reach its pod as Events") {
  TestNode node;
  Json claim = AllocatedClaim("a", {{}}, {{"movable", false}});
  claim["status"]["allocation"]["devices"]["config"][0]["opaque"]["driver"] = "dra-cpu";
  node.Allocate(claim);
  Must(node.Prepare("a"));
  node.ExpectEvent("a", "CPUParametersIgnored");
}

TEST_CASE("Parameters for a near miss of the driver's name get a warning with the right one") {
  const auto [driver, parameters, warns] = GENERATE(
      table<std::string, std::string, bool>({{"dra-cpu", R"({"cpuConfig": {}})", true},
                                             {"numa.dra.cpu", R"({"movable": false})", true},
                                             {"DRA.CPU", "{}", true},
                                             {"dra-driver-cpu", "{}", true},
                                             {"dra.cup", R"({"cpuConfig": {}})", true},
                                             {"dra.cpu", R"({"cpuConfig": {}})", false},
                                             {"gpu.example.com", R"({"cpuConfig": {}})", false},
                                             {"dra.net", R"({"mtu": 9000})", false}}));
  CAPTURE(driver);
  Json entry = ConfigEntry({});
  entry["opaque"] = {{"driver", driver}, {"parameters", Json::parse(parameters)}};
  const std::string warnings = WarningsOf(CpusAndGpu(entry));
  if (warns) {
    CHECK_THAT(warnings, Catch::StartsWith("CPUParametersIgnored") && Catch::Contains(driver) &&
                             Catch::Contains("set opaque.driver to dra.cpu"));
  } else {
    CHECK(warnings.empty());
  }
}

TEST_CASE("Parameters that name only another driver's request get a warning") {
  CHECK_THAT(WarningsOf(CpusAndGpu(ConfigEntry({}, {"gpu"}))),
             Catch::Contains(R"(requests ["gpu"] take no CPUs)"));
  CHECK(WarningsOf(CpusAndGpu(ConfigEntry({}, {"gpu", "cpus"}))).empty());
  CHECK(WarningsOf(CpusAndGpu(ConfigEntry({}, {"gpu"}, "FromClass"))).empty());
}

}  // namespace
}  // namespace dra_cpu::testing
