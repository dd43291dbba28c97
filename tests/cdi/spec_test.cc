#include "cdi/spec.h"

#include <nlohmann/json.hpp>

#include "tests/support/checks.h"

namespace dra_cpu::testing {
namespace {

TEST_CASE("A spec is written in CDI's own terms, and reads back the same") {
  const cdi::Spec spec{.kind = "dra.cpu/cpus",
                       .annotations = {{"dra.cpu/claim", "{\"a\":1}"}},
                       .devices = {{"1a_cpus", {{"A", "x=y"}, {"B", ""}}, {{"/host", "/in"}}}}};
  const std::string text = Must(cdi::Encode(spec));
  CHECK(nlohmann::json::parse(text) == R"({
    "cdiVersion": "0.6.0", "kind": "dra.cpu/cpus", "annotations": {"dra.cpu/claim": "{\"a\":1}"},
    "devices": [{"name": "1a_cpus", "containerEdits": {"env": ["A=x=y", "B="], "mounts": [
      {"hostPath": "/host", "containerPath": "/in", "options": ["ro", "nosuid", "nodev", "bind"]}
    ]}}]})"_json);
  CHECK(Must(cdi::Decode(text)) == spec);
}

TEST_CASE("A spec that a runtime would silently discard is refused") {
  const cdi::Device good{.name = "a", .env = {{"A", "1"}}};
  const auto devices =
      GENERATE_COPY(values<std::vector<cdi::Device>>({{},
                                                      {good, good},
                                                      {{.name = "no-edits"}},
                                                      {{.name = "a/b", .env = good.env}},
                                                      {{.name = "trailing-", .env = good.env}}}));
  CHECK_THAT(ErrorOf(cdi::Encode({.kind = "dra.cpu/cpus", .devices = devices})),
             Catch::Contains("needs a"));
}

TEST_CASE("Text that is no spec is an error") {
  const std::string text =
      GENERATE("", "{", "[]", R"({"kind": 1})", R"({"kind": "a/b", "devices": [{"name": "a"}]})");
  CHECK_THAT(ErrorOf(cdi::Decode(text)), Catch::StartsWith("not a CDI spec"));
}

TEST_CASE("A spec's file name stays in its folder") {
  CHECK(cdi::FileName("dra.cpu/cpus", "../x") == "dra.cpu-cpus_..-x.json");
}

}  // namespace
}  // namespace dra_cpu::testing
