#include "driver/claims/parameters.h"

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "absl/strings/str_join.h"
#include "driver/base/names.h"
#include "driver/base/status.h"

namespace dra_cpu::claims {
namespace {

// YAML authors write both true and "true", and both 4 and "4".
std::string Spelling(const Json& value) {
  return value.is_string() ? value.get<std::string>() : Dump(value);
}

template <typename T>
absl::Status Choose(const Json& value, std::initializer_list<std::pair<const char*, T>> choices,
                    T& chosen) {
  std::vector<std::string> names;
  for (const auto& [name, choice] : choices) {
    if (Spelling(value) == name) {
      chosen = choice;
      return absl::OkStatus();
    }
    names.emplace_back(name);
  }
  return Invalid("%.80s is not allowed; use %s", Dump(value), absl::StrJoin(names, " or "));
}

absl::Status ReadCpuset(const Json& value, std::optional<CpuSet>& cpuset) {
  std::vector<std::string> parts;
  for (const Json& part : value.is_array() ? value : Json::array({value})) {
    parts.push_back(Spelling(part));
  }
  ASSIGN_OR_RETURN(cpuset, CpuSet::Parse(absl::StrJoin(parts, ",")));
  if (cpuset->empty()) return Invalid("it names no CPU; give a list such as \"4-7\", or remove it");
  return absl::OkStatus();
}

absl::Status ApplyKey(const std::string& key, const Json& value, Parameters& to) {
  using allocator::Cores, allocator::Isolation, allocator::Spread, state::Sharing;
  if (key == "movable") return Choose(value, {{"true", true}, {"false", false}}, to.movable);
  if (key == "align") return Choose(value, {{"true", true}, {"false", false}}, to.align);
  if (key == "memory") return Choose(value, {{"any", false}, {"local", true}}, to.local_memory);
  if (key == "cpuset") return ReadCpuset(value, to.cpuset);
  if (key == "cores") {
    return Choose(value, {{"any", Cores::kAny}, {"whole", Cores::kWhole}}, to.cores);
  }
  if (key == "spread") {
    return Choose(value, {{"none", Spread::kNone}, {"numa", Spread::kNuma}}, to.spread);
  }
  if (key == "isolated") {
    return Choose(value,
                  {{"avoid", Isolation::kAvoid},
                   {"prefer", Isolation::kPrefer},
                   {"require", Isolation::kRequire}},
                  to.isolated);
  }
  if (key == "shared") {
    return Choose(
        value, {{"auto", Sharing::kAuto}, {"always", Sharing::kAlways}, {"never", Sharing::kNever}},
        to.shared);
  }
  return Invalid(
      "unknown parameter; the known ones are align, cores, cpuset, isolated, memory, movable, "
      "shared and spread");
}

// The parameter, other than `movable`, that holds a claim in place; null if none does.
const char* Anchor(const Parameters& parameters) {
  if (parameters.cpuset) return "cpuset";
  if (parameters.cores == allocator::Cores::kWhole) return "cores: whole";
  if (parameters.isolated == allocator::Isolation::kRequire) return "isolated: require";
  if (parameters.shared == state::Sharing::kAlways) return "shared: always";
  if (parameters.local_memory) return "memory: local";
  return nullptr;
}

absl::Status ApplyCpuConfig(const Json& config, Parameters& to) {
  if (!config.is_object() && !config.is_null()) {
    return Invalid("cpuConfig must be a mapping, such as {movable: false}");
  }
  Parameters alone;
  for (const auto& [key, value] : config.items()) {
    RETURN_IF_ERROR(Within(absl::StrFormat("cpuConfig.%.80s", key), ApplyKey(key, value, to)));
    RETURN_IF_ERROR(ApplyKey(key, value, alone));
  }
  // Only within one entry: a claim may well fix itself in place in a class that says `movable:
  // true`.
  if (config.contains("movable") && alone.movable && Anchor(alone)) {
    return Invalid(
        "cpuConfig has `movable: true` and `%s`, which fixes the CPUs in place; remove one",
        Anchor(alone));
  }
  return absl::OkStatus();
}

absl::Status ApplyEntry(const Json& parameters, Parameters& to) {
  if (!parameters.is_object()) return Invalid("they must be a mapping that holds cpuConfig");
  for (const auto& [key, value] : parameters.items()) {
    if (key == "cpuConfig") {
      RETURN_IF_ERROR(ApplyCpuConfig(value, to));
    } else if (key != "apiVersion") {
      return Invalid(
          "unknown key \"%.80s\"; only apiVersion and cpuConfig go here, and the "
          "options go under cpuConfig",
          key);
    } else if (value != "v1alpha1") {
      return Invalid("apiVersion %.80s is not known; use v1alpha1", Dump(value));
    }
  }
  return absl::OkStatus();
}

bool AppliesTo(const Json& entry, std::string_view request) {
  const Json& requests = At(entry, "requests");
  const std::string_view parent = request.substr(0, request.find('/'));
  return TextAt(entry, "opaque", "driver") == kDriverName &&
         (requests.empty() || std::ranges::any_of(requests, [&](const Json& name) {
            return TextAt(name) == request || TextAt(name) == parent;
          }));
}

}  // namespace

bool Parameters::fixed() const { return !movable || Anchor(*this) != nullptr; }

absl::StatusOr<Parameters> ParametersFor(const Json& configs, std::string_view request) {
  Parameters parameters;
  for (const bool from_class : {true, false}) {
    for (const Json& entry : configs) {
      if ((TextAt(entry, "source") == "FromClass") != from_class) continue;
      if (!AppliesTo(entry, request)) continue;
      RETURN_IF_ERROR(Within(from_class ? "the DeviceClass's parameters" : "the claim's parameters",
                             ApplyEntry(At(entry, "opaque", "parameters"), parameters)));
    }
  }
  if (parameters.cpuset && parameters.spread == allocator::Spread::kNuma) {
    return Invalid("`cpuset` names the CPUs, so `spread: numa` cannot choose them; remove one");
  }
  return parameters;
}

}  // namespace dra_cpu::claims
