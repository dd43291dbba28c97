#include "driver/config/values.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "driver/base/quantity.h"
#include "driver/base/status.h"
#include "driver/model/options.h"

namespace dra_cpu::config {
namespace {

size_t EditDistance(const std::string& from, const std::string& to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replace = diagonal + (c == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replace, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

absl::StatusOr<CpuSet> ReadCpuList(const YAML::Node& value) {
  if (!value.IsScalar()) return Invalid("expected CPUs, such as 0-3,8 or [0, 1]");
  return CpuSet::Parse(value.Scalar());
}

// A single value stands for a list of one.
std::vector<YAML::Node> ItemsOf(const YAML::Node& value) {
  return value.IsSequence() ? value.as<std::vector<YAML::Node>>() : std::vector{value};
}

bool IsNamespaceName(const std::string& name) {
  const auto allowed = [](char c) {
    return absl::ascii_islower(c) || absl::ascii_isdigit(c) || c == '-';
  };
  return !name.empty() && name.size() <= 63 && std::ranges::all_of(name, allowed);
}

absl::Status ReadAutoClaimsKey(const std::string& key, const YAML::Node& value,
                               AutoClaimsConfig& config) {
  const std::vector<std::string> keys = {"enabled", "namespaces", "class", "cpuConfig"};
  if (std::ranges::count(keys, key) == 0) {
    return Invalid("unknown key; did you mean \"%s\"?", Nearest(key, keys));
  }
  if (IsEmpty(value)) return absl::OkStatus();
  if (key == "enabled") {
    ASSIGN_OR_RETURN(config.enabled, ReadBool(value));
  } else if (key == "class") {
    ASSIGN_OR_RETURN(config.device_class, ReadWord(value));
  } else if (key == "namespaces") {
    for (const YAML::Node& item : ItemsOf(value)) {
      std::set<std::string> names = {"*"};
      if (ReadWord(item).value_or("") != "*") {
        ASSIGN_OR_RETURN(names, ReadNamespaces(item));
      }
      config.namespaces.merge(names);
    }
  } else {
    if (!value.IsMap()) return Invalid("expected a mapping, such as {cores: whole}");
    for (const auto& option : value) {
      if (IsEmpty(option.second)) continue;
      ASSIGN_OR_RETURN(config.cpu_config[option.first.Scalar()], ReadWord(option.second));
    }
  }
  return absl::OkStatus();
}

}  // namespace

bool IsEmpty(const YAML::Node& value) {
  return value.IsScalar() ? absl::StripAsciiWhitespace(value.Scalar()).empty() : value.size() == 0;
}

absl::StatusOr<std::string> ReadWord(const YAML::Node& value) {
  if (!value.IsScalar()) return Invalid("expected a single value");
  return std::string(absl::StripAsciiWhitespace(value.Scalar()));
}

absl::StatusOr<bool> ReadBool(const YAML::Node& value) {
  ASSIGN_OR_RETURN(const std::string word, ReadWord(value));
  bool result = false;
  if (YAML::convert<bool>::decode(YAML::Node(word), result)) return result;
  return Invalid("\"%.80s\" is not true or false", absl::CHexEscape(word));
}

absl::StatusOr<std::string> ReadChoice(const YAML::Node& value,
                                       const std::vector<std::string>& choices) {
  ASSIGN_OR_RETURN(const std::string word, ReadWord(value));
  const auto choice = std::ranges::find(choices, absl::AsciiStrToLower(word));
  if (choice != choices.end()) return *choice;
  return Invalid("\"%.80s\" is not known; use %s", absl::CHexEscape(word),
                 absl::StrJoin(choices, " or "));
}

absl::StatusOr<CpuSet> ReadCpus(const YAML::Node& value) {
  CpuSet cpus;
  for (const YAML::Node& item : ItemsOf(value)) {
    ASSIGN_OR_RETURN(const CpuSet part, ReadCpuList(item));
    cpus |= part;
  }
  return cpus;
}

absl::StatusOr<CpuAmount> ReadCpuAmount(const YAML::Node& value) {
  using enum CpuAmount::Unit;
  const std::map<std::string, CpuAmount::Unit> units = {
      {"cores", kCores}, {"coresPerNUMANode", kCoresPerNumaNode}, {"percent", kPercent}};
  const auto entry = *value.begin();
  const auto unit = units.find(entry.first.Scalar());
  if (value.size() != 1 || unit == units.end()) {
    return Invalid("write exactly one of {cores: N}, {coresPerNUMANode: N} and {percent: N}");
  }
  CpuAmount amount{.unit = unit->second};
  const int most = amount.unit == kPercent ? 99 : 9999;
  if (!absl::SimpleAtoi(entry.second.Scalar(), &amount.count) || amount.count < 0 ||
      amount.count > most) {
    return Invalid("%s: \"%.80s\" is not allowed; write a whole number from 0 to %d", unit->first,
                   absl::CHexEscape(entry.second.Scalar()), most);
  }
  return amount;
}

absl::StatusOr<std::set<std::string>> ReadNamespaces(const YAML::Node& value) {
  std::set<std::string> names;
  for (const YAML::Node& item : ItemsOf(value)) {
    ASSIGN_OR_RETURN(const std::string name, ReadWord(item));
    if (!IsNamespaceName(name)) {
      return Invalid(
          "\"%.80s\" is not a namespace's name; list each in full, as in [kube-system, monitoring]",
          absl::CHexEscape(name));
    }
    names.insert(name);
  }
  return names;
}

absl::StatusOr<AutoClaimsConfig> ReadAutoClaims(const YAML::Node& value) {
  if (!value.IsMap())
    return Invalid("expected a mapping, such as {enabled: true, namespaces: [db]}");
  AutoClaimsConfig config;
  for (const auto& entry : value) {
    const std::string& key = entry.first.Scalar();
    RETURN_IF_ERROR(Within(absl::StrFormat("%.80s", absl::CHexEscape(key)),
                           ReadAutoClaimsKey(key, entry.second, config)));
  }
  model::ClaimOptions options;
  RETURN_IF_ERROR(ApplyCpuConfig(config.cpu_config, options));
  if (options.cpuset)
    return Invalid("cpuConfig.cpuset cannot serve more than one claim; remove it");
  return config;
}

absl::StatusOr<int64_t> ReadBytes(const YAML::Node& value) {
  ASSIGN_OR_RETURN(const std::string word, ReadWord(value));
  const int64_t milli = ParseMilli(word).value_or(-1);
  if (milli >= 0 && !word.ends_with('m')) return milli / 1000;
  return Invalid("\"%.80s\" is not an amount of memory; write one such as 2Gi or 512Mi",
                 absl::CHexEscape(word));
}

absl::StatusOr<MemoryOverrides> ReadMemoryNodes(const YAML::Node& value) {
  if (!value.IsMap()) return Invalid("expected NUMA node ids and their memory, such as {2: gpu}");
  MemoryOverrides overrides;
  for (const auto& entry : value) {
    int id = 0;
    if (!absl::SimpleAtoi(entry.first.Scalar(), &id) || id < 0) {
      return Invalid("\"%.80s\" is not a NUMA node id; write one node per entry, as in {2: gpu}",
                     entry.first.Scalar());
    }
    ASSIGN_OR_RETURN(
        const std::string source,
        Within(absl::StrFormat("node %d", id),
               ReadChoice(entry.second, {"gpu", "cxl", "pmem", "soft-reserved", "unknown"})));
    if (!overrides.emplace(id, *ParseMemorySource(source)).second) {
      return Invalid("node %d is listed twice; keep one", id);
    }
  }
  return overrides;
}

absl::StatusOr<std::set<allocator::Level>> ReadLevels(const YAML::Node& value) {
  if (value.IsMap()) return Invalid("expected a list, such as [socket, numa]");
  std::set<allocator::Level> levels;
  for (const YAML::Node& item : ItemsOf(value)) {
    using enum allocator::Level;
    ASSIGN_OR_RETURN(const allocator::Level level,
                     ReadOneOf<allocator::Level>(
                         item, {{"machine", kMachine}, {"socket", kSocket}, {"numa", kNuma}}));
    levels.insert(level);
  }
  return levels;
}

std::string Nearest(const std::string& word, const std::vector<std::string>& candidates) {
  const std::string typed = absl::AsciiStrToLower(word.substr(0, 80));
  return std::ranges::min(candidates, {}, [&](const std::string& candidate) {
    const std::string known = absl::AsciiStrToLower(candidate);
    // An abbreviation is nearer than its count of missing letters says.
    return known.starts_with(typed) ? 0 : EditDistance(typed, known);
  });
}

}  // namespace dra_cpu::config
