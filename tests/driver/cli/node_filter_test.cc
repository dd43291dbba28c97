#include "driver/cluster/node_filter.h"

#include "tests/support/checks.h"

namespace dra_cpu::testing {
namespace {

TEST_CASE("Required node affinity is judged as the scheduler does") {
  const Json node = R"({"metadata": {"name": "n", "labels": {"pool": "a", "size": "8"}}})"_json;
  const auto allows = [&](const std::vector<Json>& terms) {
    Json pod;
    pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
       ["nodeSelectorTerms"] = terms;
    return cluster::WhatRulesOut(pod, node).empty();
  };
  const auto term = [](const char* key, const char* relation,
                       const std::vector<std::string>& values = {},
                       const char* list = "matchExpressions") {
    Json made;
    made[list][0] = {{"key", key}, {"operator", relation}, {"values", values}};
    return made;
  };
  const std::vector<Json> met = {term("pool", "In", {"b", "a"}),
                                 term("zone", "NotIn", {"a"}),
                                 term("pool", "Exists"),
                                 term("zone", "DoesNotExist"),
                                 term("size", "Gt", {"7"}),
                                 term("size", "Lt", {"10"}),
                                 term("metadata.name", "In", {"n"}, "matchFields")};
  const std::vector<Json> unmet = {term("zone", "In", {""}),
                                   term("pool", "NotIn", {"a"}),
                                   term("zone", "Exists"),
                                   term("pool", "DoesNotExist"),
                                   term("size", "Gt", {"8"}),
                                   term("pool", "Lt", {"1"}),
                                   term("metadata.name", "In", {"m"}, "matchFields"),
                                   Json::object()};
  CHECK_FALSE(allows(unmet));
  for (const Json& each : met) CHECK(allows({unmet[0], each}));
  Json both = met[0];
  both.update(unmet[6]);
  CHECK_FALSE(allows(std::vector(1, both)));
}

TEST_CASE("A taint rules a node out unless it is tolerated") {
  const Json node = R"({"spec": {"taints": [{"key": "soft", "effect": "PreferNoSchedule"},
                                            {"key": "gpu", "value": "a", "effect": "NoSchedule"}]}})"_json;
  const auto [toleration, tolerated] = GENERATE(table<std::string, bool>(
      {{R"({"operator": "Exists"})", true},
       {R"({"key": "gpu", "value": "a"})", true},
       {R"({"key": "gpu", "operator": "Exists", "effect": "NoSchedule"})", true},
       {R"({"key": "gpu", "operator": "Equal", "value": "b"})", false},
       {R"({"key": "gpu", "operator": "Exists", "effect": "NoExecute"})", false},
       {R"({"key": "other", "operator": "Exists"})", false}}));
  Json pod;
  pod["spec"]["tolerations"][0] = Json::parse(toleration);
  CHECK(cluster::WhatRulesOut(pod, node) == (tolerated ? "" : "the taint gpu"));
}

}  // namespace
}  // namespace dra_cpu::testing
