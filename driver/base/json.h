// Reading JSON that others wrote. Nothing here throws: a missing or mistyped field reads as empty.
#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace dra_cpu {

using Json = nlohmann::json;

// Refuses text that is nested more than 200 deep.
absl::StatusOr<Json> ParseJson(std::string_view text);

// For API objects, where anyone's opaque data may be thousands of levels deep. A list or object
// more than 200 deep becomes a placeholder string. Refuses text that is more than 10,000 deep.
absl::StatusOr<Json> ParseAndPruneJson(std::string_view text);

// One line, or indented by `indent`. Bytes that are not UTF-8 become U+FFFD.
std::string Dump(const Json& value, int indent = -1);

// The member `key` of an object, else null. Iterating over null visits nothing.
const Json& Member(const Json& object, std::string_view key);

// At(claim, "status", "allocation") follows the keys, and gives null where they lead nowhere.
template <typename... Keys>
const Json& At(const Json& root, const Keys&... keys) {
  const Json* value = &root;
  ((value = &Member(*value, keys)), ...);
  return *value;
}

template <typename... Keys>
std::string TextAt(const Json& root, const Keys&... keys) {
  const Json& value = At(root, keys...);
  return value.is_string() ? value.get<std::string>() : std::string();
}

template <typename... Keys>
std::optional<int64_t> IntegerAt(const Json& root, const Keys&... keys) {
  const Json& value = At(root, keys...);
  return value.is_number_integer() ? std::optional(value.get<int64_t>()) : std::nullopt;
}

template <typename... Keys>
bool IsTrueAt(const Json& root, const Keys&... keys) {
  return At(root, keys...) == true;
}

}  // namespace dra_cpu
