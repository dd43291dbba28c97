#include "driver/cluster/node_filter.h"

#include <algorithm>

#include "absl/strings/numbers.h"

namespace dra_cpu::cluster {
namespace {

// `value` is null where the node lacks the label.
bool MeetsRequirement(const Json& value, const Json& requirement) {
  const std::string relation = TextAt(requirement, "operator");
  const Json& values = At(requirement, "values");
  const bool listed = std::find(values.begin(), values.end(), value) != values.end();
  if (relation == "In") return listed;
  if (relation == "NotIn") return !listed;
  if (relation == "Exists") return !value.is_null();
  if (relation == "DoesNotExist") return value.is_null();
  int64_t number = 0;
  int64_t bound = 0;
  if (values.size() != 1 || !absl::SimpleAtoi(TextAt(value), &number) ||
      !absl::SimpleAtoi(TextAt(values.front()), &bound)) {
    return false;
  }
  return relation == "Gt" ? number > bound : relation == "Lt" && number < bound;
}

bool MatchesTerm(const Json& term, const Json& node) {
  const Json& labels = At(term, "matchExpressions");
  const Json& fields = At(term, "matchFields");  // The only field allowed is metadata.name.
  return !(labels.empty() && fields.empty()) &&
         std::all_of(labels.begin(), labels.end(),
                     [&](const Json& rule) {
                       return MeetsRequirement(At(node, "metadata", "labels", TextAt(rule, "key")),
                                               rule);
                     }) &&
         std::all_of(fields.begin(), fields.end(), [&](const Json& rule) {
           return MeetsRequirement(At(node, "metadata", "name"), rule);
         });
}

bool Tolerates(const Json& pod, const Json& taint) {
  const Json& tolerations = At(pod, "spec", "tolerations");
  return std::any_of(tolerations.begin(), tolerations.end(), [&](const Json& toleration) {
    const auto covers = [&](const char* key) {
      return TextAt(toleration, key).empty() || TextAt(toleration, key) == TextAt(taint, key);
    };
    const std::string relation = TextAt(toleration, "operator");
    const Json as_requirement = {
        {"operator", relation == "Equal" || relation.empty() ? "In" : relation},
        {"values", Json::array({TextAt(toleration, "value")})}};
    return covers("key") && covers("effect") &&
           MeetsRequirement(TextAt(taint, "value"), as_requirement);
  });
}

}  // namespace

bool SelectsNode(const Json& selector, const Json& node) {
  const Json& terms = At(selector, "nodeSelectorTerms");
  return selector.is_null() || std::any_of(terms.begin(), terms.end(), [&](const Json& term) {
           return MatchesTerm(term, node);
         });
}

std::string WhatRulesOut(const Json& pod, const Json& node) {
  for (const auto& label : At(pod, "spec", "nodeSelector").items()) {
    if (At(node, "metadata", "labels", label.key()) != label.value())
      return "the pod's nodeSelector";
  }
  if (!SelectsNode(At(pod, "spec", "affinity", "nodeAffinity",
                      "requiredDuringSchedulingIgnoredDuringExecution"),
                   node)) {
    return "the pod's node affinity";
  }
  if (IsTrueAt(node, "spec", "unschedulable") &&
      !Tolerates(pod, {{"key", "node.kubernetes.io/unschedulable"}, {"effect", "NoSchedule"}})) {
    return "a cordon";
  }
  for (const Json& taint : At(node, "spec", "taints")) {
    if (TextAt(taint, "effect") != "PreferNoSchedule" && !Tolerates(pod, taint)) {
      return "the taint " + TextAt(taint, "key");
    }
  }
  return "";
}

}  // namespace dra_cpu::cluster
