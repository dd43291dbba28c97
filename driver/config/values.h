// Values of the configuration file, as people type them and as Helm rewrites them.
#pragma once

#include <yaml-cpp/yaml.h>

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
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

// A cpulist, or a list of them.
absl::StatusOr<CpuSet> ReadCpus(const YAML::Node& value);

absl::StatusOr<MemoryOverrides> ReadMemoryNodes(const YAML::Node& value);

// The candidate that is the fewest edits away from `word`, ignoring case.
std::string Nearest(const std::string& word, const std::vector<std::string>& candidates);

}  // namespace dra_cpu::config
