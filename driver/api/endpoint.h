#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace dra_cpu::api {

struct Endpoint {
  bool tls = true;
  std::string host;  // An IPv6 address has no brackets.
  int port = 443;
  std::string path_prefix;  // Empty, or with a leading and no trailing slash.

  std::string ToString() const;
};

// Parses [SCHEME://]HOST[:PORT][/PREFIX]. The default scheme is https.
absl::StatusOr<Endpoint> ParseEndpoint(std::string_view url);

// HOST:PORT, with brackets around an IPv6 address.
std::string JoinHostPort(std::string_view host, std::string_view port);

}  // namespace dra_cpu::api
