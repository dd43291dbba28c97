#include "driver/base/json.h"

#include "driver/base/status.h"

namespace dra_cpu {
namespace {

constexpr int kMaxJsonDepth = 200;

// Copying, comparing and printing a value all recurse, so depth is bounded before one is built.
bool NestsTooDeep(std::string_view text) {
  int depth = 0;
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') {
      quoted = !quoted;
    } else if (quoted) {
      if (c == '\\') ++i;
    } else if (c == '[' || c == '{') {
      if (++depth > kMaxJsonDepth) return true;
    } else if (c == ']' || c == '}') {
      --depth;
    }
  }
  return false;
}

}  // namespace

absl::StatusOr<Json> ParseJson(std::string_view text) {
  if (NestsTooDeep(text)) return Invalid("JSON is nested more than %d deep", kMaxJsonDepth);
  try {
    return absl::StatusOr<Json>(absl::in_place, Json::parse(text));
  } catch (const Json::exception& error) {
    return Invalid("not valid JSON: %.200s", error.what());
  }
}

std::string Dump(const Json& value, int indent) {
  return value.dump(indent, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

const Json& Member(const Json& object, std::string_view key) {
  static const Json null;
  const auto member = object.find(key);
  return member == object.end() ? null : *member;
}

}  // namespace dra_cpu
