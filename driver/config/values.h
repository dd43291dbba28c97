// Values of the configuration file, as people type them and as Helm rewrites them.
#pragma once

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "allocator/types.h"
#include "driver/config/config.h"
#include "topology/cpu_set.h"
#include "topology/machine.h"

namespace dra_cpu::config {

// Whether a value is null, blank, [] or {}.
bool IsEmpty(const YAML::Node& value);

// A single value, without blanks around it.
absl::StatusOr<std::string> ReadWord(const YAML::Node& value);

// Any of YAML's spellings, quoted or not.
absl::StatusOr<bool> ReadBool(const YAML::Node& value);

// One of `choices`, which are in lower case.
absl::StatusOr<std::string> ReadChoice(const YAML::Node& value,
                                       const std::vector<std::string>& choices);

// What one of those words stands for.
template <typename T>
absl::StatusOr<T> ReadOneOf(const YAML::Node& value,
                            const std::vector<std::pair<std::string, T>>& meanings) {
  std::vector<std::string> words;
  words.reserve(meanings.size());
  for (const auto& [word, meaning] : meanings) words.push_back(word);
  const absl::StatusOr<std::string> word = ReadChoice(value, words);
  if (!word.ok()) return word.status();
  return meanings[std::ranges::find(words, *word) - words.begin()].second;
}

// A cpulist, or a list of them.
absl::StatusOr<CpuSet> ReadCpus(const YAML::Node& value);

// One of {cores: N}, {coresPerNUMANode: N} and {percent: N}.
absl::StatusOr<CpuAmount> ReadCpuAmount(const YAML::Node& value);

// A namespace's name, or a list of them.
absl::StatusOr<std::set<std::string>> ReadNamespaces(const YAML::Node& value);

// A mapping with any of enabled, namespaces, class and cpuConfig.
absl::StatusOr<AutoClaimsConfig> ReadAutoClaims(const YAML::Node& value);

// A quantity such as 2Gi.
absl::StatusOr<int64_t> ReadBytes(const YAML::Node& value);

absl::StatusOr<MemoryOverrides> ReadMemoryNodes(const YAML::Node& value);

// A level, or a list of them in any order.
absl::StatusOr<std::set<allocator::Level>> ReadLevels(const YAML::Node& value);

// The candidate that is the fewest edits away from `word`, ignoring case.
std::string Nearest(const std::string& word, const std::vector<std::string>& candidates);

}  // namespace dra_cpu::config
