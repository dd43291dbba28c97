#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"

#define RETURN_IF_ERROR(expression)                                            \
  do {                                                                         \
    if (absl::Status returned = (expression); !returned.ok()) return returned; \
  } while (false)

// ASSIGN_OR_RETURN(const Config config, LoadConfig(path));
#define ASSIGN_OR_RETURN(target, expression) \
  DRA_CPU_ASSIGN(DRA_CPU_JOIN(result_on_line_, __LINE__), target, expression)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` is a declaration.
#define DRA_CPU_ASSIGN(result, target, expression) \
  auto result = (expression);                      \
  if (!result.ok()) return result.status();        \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
#define DRA_CPU_JOIN(a, b) DRA_CPU_PASTE(a, b)
#define DRA_CPU_PASTE(a, b) a##b

namespace dra_cpu {

inline std::string Message(const absl::Status& status) { return std::string(status.message()); }

// The same error as "<context>: <message>". OK stays OK.
inline absl::Status Within(std::string_view context, const absl::Status& status) {
  return {status.code(), absl::StrFormat("%s: %s", context, status.message())};
}

template <typename T>
absl::StatusOr<T> Within(std::string_view context, absl::StatusOr<T> result) {
  if (result.ok()) return result;
  return Within(context, result.status());
}

template <typename... Args>
absl::Status Invalid(const absl::FormatSpec<Args...>& format, const Args&... args) {
  return absl::InvalidArgumentError(absl::StrFormat(format, args...));
}

}  // namespace dra_cpu
