#include "driver/base/quantity.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "driver/base/status.h"

namespace dra_cpu {
namespace {

constexpr size_t kMaxQuantityLength = 128;

// A suffix multiplies by 10^tens * 1024^kibis.
struct Scale {
  int64_t tens = 0;
  size_t kibis = 0;
};

bool TakeSignIsMinus(std::string_view& text) {
  const bool minus = text.starts_with('-');
  if (minus || text.starts_with('+')) text.remove_prefix(1);
  return minus;
}

std::string TakeDigits(std::string_view& text) {
  std::string digits(text.begin(), std::ranges::find_if_not(text, absl::ascii_isdigit));
  text.remove_prefix(digits.size());
  return digits;
}

std::optional<Scale> ParseSuffix(std::string_view suffix) {
  constexpr auto kAbsent = std::string_view::npos;
  if (suffix.empty()) return Scale{};
  const size_t small = std::string_view("mun").find(suffix[0]);
  const size_t large = std::string_view("kMGTPE").find(suffix[0]);
  const size_t binary = std::string_view("KMGTPE").find(suffix[0]);
  if (suffix.size() == 1 && small != kAbsent) return Scale{-3 * static_cast<int64_t>(small + 1)};
  if (suffix.size() == 1 && large != kAbsent) return Scale{3 * static_cast<int64_t>(large + 1)};
  if (suffix.substr(1) == "i" && binary != kAbsent) return Scale{.kibis = binary + 1};

  if (suffix[0] != 'e' && suffix[0] != 'E') return std::nullopt;
  suffix.remove_prefix(1);
  const bool minus = TakeSignIsMinus(suffix);
  int32_t exponent = 0;
  if (!absl::SimpleAtoi(TakeDigits(suffix), &exponent) || !suffix.empty()) return std::nullopt;
  return Scale{minus ? -exponent : exponent};
}

// Works on the decimal digits themselves, so that no input loses precision.
void MultiplyBy1024(std::string& digits) {
  int carry = 0;
  for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit) {
    carry += (*digit - '0') * 1024;
    *digit = static_cast<char>('0' + carry % 10);
    carry /= 10;
  }
  digits.insert(0, std::to_string(carry));
}

// digits * 10^tens, rounded up. Unset if that is too large.
std::optional<int64_t> ShiftRoundingUp(std::string digits, int64_t tens) {
  digits.erase(0, digits.find_first_not_of('0'));
  if (digits.empty()) return 0;
  const int64_t length = std::ssize(digits) + tens;
  if (length <= 0) return 1;
  if (length > std::numeric_limits<int64_t>::digits10 + 1) return std::nullopt;

  const bool inexact = digits.find_first_not_of('0', length) != std::string::npos;
  digits.resize(length, '0');
  int64_t value = 0;
  if (!absl::SimpleAtoi(digits, &value)) return std::nullopt;
  if (!inexact) return value;
  return value < std::numeric_limits<int64_t>::max() ? std::optional(value + 1) : std::nullopt;
}

}  // namespace

absl::StatusOr<int64_t> ParseMilli(std::string_view quantity) {
  if (quantity.size() > kMaxQuantityLength) {
    return Invalid("a quantity has at most %d characters", kMaxQuantityLength);
  }
  std::string_view rest = quantity;
  const bool minus = TakeSignIsMinus(rest);
  std::string digits = TakeDigits(rest);
  std::string fraction;
  if (rest.starts_with('.')) {
    rest.remove_prefix(1);
    fraction = TakeDigits(rest);
  }
  digits += fraction;
  const std::optional<Scale> scale = ParseSuffix(rest);
  if (digits.empty() || !scale) {
    return Invalid("\"%s\" is not a quantity; write a number such as 2 or 1500m", quantity);
  }

  for (size_t i = 0; i < scale->kibis; ++i) MultiplyBy1024(digits);
  const auto milli = ShiftRoundingUp(digits, scale->tens + 3 - std::ssize(fraction));
  if (!milli) return Invalid("the quantity \"%s\" is too large", quantity);
  return minus ? -*milli : *milli;
}

std::string FormatBytes(int64_t bytes) {
  const char* unit = "";
  for (const char* larger : {"Ki", "Mi", "Gi", "Ti"}) {
    if (bytes == 0 || bytes % 1024 != 0) break;
    bytes /= 1024;
    unit = larger;
  }
  return std::to_string(bytes) + unit;
}

absl::StatusOr<int64_t> MilliOf(const Json& quantity) {
  if (quantity.is_string()) return ParseMilli(quantity.get_ref<const std::string&>());
  if (quantity.is_number()) return ParseMilli(Dump(quantity));
  return Invalid("expected a quantity such as \"2\", not %s", quantity.type_name());
}

}  // namespace dra_cpu
