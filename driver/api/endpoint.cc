#include "driver/api/endpoint.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "driver/base/status.h"

namespace dra_cpu::api {

std::string Endpoint::ToString() const {
  return (tls ? "https://" : "http://") + JoinHostPort(host, std::to_string(port)) + path_prefix;
}

absl::StatusOr<Endpoint> ParseEndpoint(std::string_view url) {
  constexpr auto kAbsent = std::string::npos;
  const auto malformed = [](std::string_view problem) {
    // The URL itself is left out, because it may hold a password.
    return Invalid("the server's URL %s; write it as https://HOST:PORT", problem);
  };
  if (!std::ranges::all_of(url, absl::ascii_isgraph)) return malformed("has a blank or non-ASCII");
  if (url.find_first_of("@?#") != kAbsent) return malformed("has a user name or a query");

  Endpoint endpoint;
  std::string rest(url);
  if (const size_t end = rest.find("://"); end != kAbsent) {
    const std::string scheme = absl::AsciiStrToLower(rest.substr(0, end));
    if (scheme == "http") endpoint = {.tls = false, .port = 80};
    if (endpoint.tls && scheme != "https") return malformed("is neither https nor http");
    rest.erase(0, end + 3);
  }
  if (const size_t slash = rest.find('/'); slash != kAbsent) {
    endpoint.path_prefix = rest.substr(slash);
    endpoint.path_prefix.erase(endpoint.path_prefix.find_last_not_of('/') + 1);
    rest.erase(slash);
  }
  if (const size_t colon = rest.find_last_of(":]"); colon != kAbsent && rest[colon] == ':') {
    if (!absl::SimpleAtoi(rest.substr(colon + 1), &endpoint.port) || endpoint.port < 1 ||
        endpoint.port > 65535) {
      return malformed("has a bad port");
    }
    rest.erase(colon);
  }
  const bool bracketed = rest.starts_with('[') && rest.ends_with(']');
  endpoint.host = bracketed ? rest.substr(1, rest.size() - 2) : rest;
  if (endpoint.host.empty()) return malformed("has no host");
  if (endpoint.host.find_first_of(bracketed ? "[]" : "[]:") != kAbsent) {
    return malformed("needs one pair of brackets around an IPv6 address");
  }
  return endpoint;
}

std::string JoinHostPort(std::string_view host, std::string_view port) {
  return host.find(':') == std::string_view::npos ? absl::StrFormat("%s:%s", host, port)
                                                  : absl::StrFormat("[%s]:%s", host, port);
}

}  // namespace dra_cpu::api
