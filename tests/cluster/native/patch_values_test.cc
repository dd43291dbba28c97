// The admission code of Kubernetes 1.37's beta cannot serialise a list, map or struct of the object
// as a patch's value, and the chart's policies ignore failures. Older servers take such values, so
// this reads the expressions instead.
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <regex>

#include "absl/strings/match.h"
#include "tests/cluster/harness/cluster.h"

namespace dra_cpu::e2e {
namespace {

// CEL without comments, white space, or the contents of its strings.
std::string Skeleton(const std::string& cel) {
  static const std::regex text("'[^']*'");
  static const std::regex filler(R"(//.*|\s)");
  return std::regex_replace(std::regex_replace(cel, text, "''"), filler, "");
}

// Splits at each `separator` outside brackets. Stops at a bracket that closes an outer one.
Words Split(const std::string& cel, char separator) {
  Words parts(1);
  int depth = 0;
  for (const char c : cel) {
    if (absl::StrContains("([{", c)) ++depth;
    if (absl::StrContains(")]}", c) && --depth < 0) break;
    if (c == separator && depth == 0) {
      parts.emplace_back();
    } else {
      parts.back() += c;
    }
  }
  return parts;
}

// Whether a skeleton is sure to hold only literals, converted scalars, and new containers of those.
bool IsBuiltAnew(const std::string& cel) {
  if (const Words terms = Split(cel, '+'); terms.size() > 1) {
    return std::ranges::all_of(terms, IsBuiltAnew);
  }
  static const std::regex scalar(R"(''|\d+|(string|int|bool)\(.*\))");
  static const std::regex mapping(R"((map|optMap|transformList|transformMap)\((.*)\))");
  static const std::regex container(R"(\[(.*)\]|(?:Object[.\w]*)?\{(.*)\})");
  const Words chain = Split(cel, '.');
  std::smatch match;
  if (chain.size() == 1 && std::regex_match(cel, scalar)) return true;
  if (std::regex_match(chain.back(), match, mapping)) {
    return IsBuiltAnew(Split(match.str(2), ',').back());
  }
  if (!std::regex_match(cel, match, container)) return false;
  return std::ranges::all_of(Split(match.str(1) + match.str(2), ','), [](const std::string& item) {
    return item.empty() || IsBuiltAnew(Split(item, ':').back());
  });
}

// The skeleton of each `value` in an expression's patches.
Words PatchValues(const std::string& expression) {
  const std::string cel = Skeleton(expression);
  const std::string opening = "JSONPatch{";
  const std::string key = "value:";
  Words values;
  for (size_t at = cel.find(opening); at != std::string::npos; at = cel.find(opening, at + 1)) {
    for (const std::string& field : Split(cel.substr(at + opening.size()), ',')) {
      if (field.starts_with(key)) values.push_back(field.substr(key.size()));
    }
  }
  return values;
}

TEST_CASE("A copy is found at any depth of a patch's value", "[api]") {
  for (const char* copy :
       {"r", "variables.own + [{'name': 'a'}]", "list.filter(x, x.name != '')", "list.map(x, x)",
        "[r]", "Object.spec{a: 1, b: Object.spec.b{?c: r.?c}}", "m.transformMap(k, v, v)"}) {
    CAPTURE(copy);
    const Words values = PatchValues(std::string("[JSONPatch{op: 'add', value: ") + copy + "}]");
    REQUIRE(values.size() == 1);
    CHECK_FALSE(IsBuiltAnew(values[0]));
  }
}

TEST_CASE("No mutating policy copies a part of the object into a patch", "[api]") {
  const std::string text =
      Rig::Current().Helm({"template", SourcePath("manifests/chart"), "--kube-version=1.37.0",
                           "--api-versions=admissionregistration.k8s.io/v1/MutatingAdmissionPolicy",
                           "--set=quota.enabled=true,deviceClasses.createDefault=false"});
  Words policies;
  for (const YAML::Node& object : YAML::LoadAll(text)) {
    if (object["kind"].Scalar() != "MutatingAdmissionPolicy") continue;
    policies.push_back(object["metadata"]["name"].Scalar());
    for (const YAML::Node& mutation : object["spec"]["mutations"]) {
      const Words values = PatchValues(mutation["jsonPatch"]["expression"].as<std::string>());
      CHECK_FALSE(values.empty());
      for (const std::string& value : values) {
        CAPTURE(policies.back(), value);
        CHECK(IsBuiltAnew(value));
      }
    }
  }
  CHECK_THAT(policies, Catch::UnorderedEquals(Words{"budget.dra.cpu", "former-class.dra.cpu"}));
}

}  // namespace
}  // namespace dra_cpu::e2e
