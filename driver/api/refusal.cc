#include "driver/api/refusal.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/cord.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "driver/api/client.h"

namespace dra_cpu::api {
namespace {

constexpr char kRetryAfterPayload[] = "dra.cpu/retry-after";
constexpr int64_t kMaxRetryAfterSeconds = 300;

absl::StatusCode CodeOf(int http_status) {
  switch (http_status) {
    case 401:
      return absl::StatusCode::kUnauthenticated;
    case 403:
      return absl::StatusCode::kPermissionDenied;
    case 404:
      return absl::StatusCode::kNotFound;
    case 408:
      return absl::StatusCode::kUnavailable;
    case 409:
      return absl::StatusCode::kAborted;
    case 410:
      return absl::StatusCode::kOutOfRange;
    case 429:
      return absl::StatusCode::kResourceExhausted;
    default:
      return http_status / 100 == 4 ? absl::StatusCode::kInvalidArgument
                                    : absl::StatusCode::kUnavailable;
  }
}

}  // namespace

absl::Status Refusal(int http_status, std::string_view body, std::string_view retry_after) {
  const Json status = ParseJson(body).value_or(Json());
  std::string message = TextAt(status, "message").substr(0, 4096);
  if (message.empty() && !body.starts_with(kProtobufMagic)) message = body.substr(0, 200);
  std::ranges::replace_if(message, absl::ascii_iscntrl, ' ');
  absl::RemoveExtraAsciiWhitespace(&message);
  absl::Status error(
      CodeOf(http_status),
      absl::StrFormat("%s (HTTP %d)%s", message.empty() ? "the API server refused" : message,
                      http_status, http_status == 401 ? "; renew the token or certificate" : ""));

  int64_t seconds = 0;
  if (!absl::SimpleAtoi(std::string(retry_after), &seconds)) {
    seconds = IntegerAt(status, "details", "retryAfterSeconds").value_or(0);
  }
  if (seconds > 0) {
    const std::string wait = std::to_string(std::min(seconds, kMaxRetryAfterSeconds));
    error.SetPayload(kRetryAfterPayload, absl::Cord(wait));
  }
  return error;
}

std::optional<std::chrono::seconds> RetryAfter(const absl::Status& error) {
  const auto payload = error.GetPayload(kRetryAfterPayload);
  int64_t seconds = 0;
  if (!payload || !absl::SimpleAtoi(std::string(*payload), &seconds)) return std::nullopt;
  return std::chrono::seconds(seconds);
}

}  // namespace dra_cpu::api
