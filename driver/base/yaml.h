#pragma once

#include <yaml-cpp/yaml.h>

#include <filesystem>
#include <string>

#include "absl/status/statusor.h"
#include "driver/base/json.h"

namespace dra_cpu {

// Reads one YAML document as people save it: with a byte-order mark, CRLF, UTF-16 or nothing in it
// (which gives a null node). Refuses a file over `max_bytes`, deep nesting, aliases that expand
// without bound, duplicate keys and a second non-empty document. Errors name the file and the line.
absl::StatusOr<YAML::Node> LoadYaml(const std::filesystem::path& path, size_t max_bytes);

// Block-style YAML that any reader turns back into the same values and types.
std::string ToYaml(const Json& value);

}  // namespace dra_cpu
