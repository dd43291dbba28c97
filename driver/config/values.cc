#include "driver/config/values.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "driver/base/status.h"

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
  if (!value.IsSequence()) return ReadCpuList(value);
  CpuSet cpus;
  for (const YAML::Node& item : value) {
    ASSIGN_OR_RETURN(const CpuSet part, ReadCpuList(item));
    cpus |= part;
  }
  return cpus;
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

std::string Nearest(const std::string& word, const std::vector<std::string>& candidates) {
  const std::string typed = absl::AsciiStrToLower(word.substr(0, 80));
  return std::ranges::min(candidates, {}, [&](const std::string& candidate) {
    const std::string known = absl::AsciiStrToLower(candidate);
    // An abbreviation is nearer than its count of missing letters says.
    return known.starts_with(typed) ? 0 : EditDistance(typed, known);
  });
}

}  // namespace dra_cpu::config
