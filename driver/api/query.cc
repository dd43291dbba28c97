#include "driver/api/query.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "driver/api/client.h"

namespace dra_cpu::api {

std::string Escape(std::string_view text) {
  const bool names_a_folder = text == "." || text == "..";
  std::string escaped;
  for (const char c : text) {
    if (absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '~' ||
        (c == '.' && !names_a_folder)) {
      escaped += c;
    } else {
      absl::StrAppendFormat(&escaped, "%%%02X", static_cast<unsigned char>(c));
    }
  }
  return escaped;
}

std::string WithParameter(const std::string& path, std::string_view name, std::string_view value) {
  const char separator = path.find('?') == std::string::npos ? '?' : '&';
  return absl::StrFormat("%s%c%s=%s", path, separator, name, Escape(value));
}

}  // namespace dra_cpu::api
