#include "driver/base/json.h"

#include <algorithm>
#include <vector>

#include "driver/base/status.h"

namespace dra_cpu {
namespace {

// Copying, comparing and printing a value all recurse, so depth is bounded before one is built.
constexpr int kMaxJsonDepth = 200;

// The API server's own limit.
constexpr int kMaxPrunedDepth = 10'000;

constexpr std::string_view kPrunedValue = R"("dra.cpu/pruned: nested too deep")";

struct Nesting {
  int depth = 0;                           // The greatest.
  std::vector<std::string_view> too_deep;  // The outermost values below kMaxJsonDepth, in order.
};

Nesting MeasureNesting(std::string_view text) {
  Nesting nesting;
  int depth = 0;
  bool quoted = false;
  for (size_t i = 0; i < text.size() && nesting.depth <= kMaxPrunedDepth; ++i) {
    const char c = text[i];
    if (c == '"') {
      quoted = !quoted;
    } else if (quoted) {
      if (c == '\\') ++i;
    } else if (c == '[' || c == '{') {
      nesting.depth = std::max(nesting.depth, ++depth);
      if (depth == kMaxJsonDepth + 1) nesting.too_deep.push_back(text.substr(i));
    } else if ((c == ']' || c == '}') && --depth == kMaxJsonDepth) {
      nesting.too_deep.back().remove_suffix(text.size() - i - 1);
    }
  }
  return nesting;
}

absl::StatusOr<Json> ParseShallow(std::string_view text) {
  try {
    return absl::StatusOr<Json>(absl::in_place, Json::parse(text));
  } catch (const Json::exception& error) {
    return Invalid("not valid JSON: %.200s", error.what());
  }
}

}  // namespace

absl::StatusOr<Json> ParseJson(std::string_view text) {
  if (MeasureNesting(text).depth > kMaxJsonDepth) {
    return Invalid("JSON is nested more than %d deep", kMaxJsonDepth);
  }
  return ParseShallow(text);
}

// The library's parser callback could prune too, but takes quadratic time on a list of objects.
absl::StatusOr<Json> ParseAndPruneJson(std::string_view text) {
  const Nesting nesting = MeasureNesting(text);
  if (nesting.depth > kMaxPrunedDepth) {
    return Invalid("JSON is nested more than %d deep", kMaxPrunedDepth);
  }
  if (nesting.too_deep.empty()) return ParseShallow(text);
  std::string pruned;
  for (const std::string_view value : nesting.too_deep) {
    const size_t before = value.data() - text.data();
    pruned.append(text.substr(0, before)).append(kPrunedValue);
    text.remove_prefix(before + value.size());
  }
  return ParseShallow(pruned.append(text));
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
