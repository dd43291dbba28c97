#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "driver/api/server_access.h"

namespace dra_cpu::api {

// PEM text. `certificate` may be followed by its chain.
struct TlsMaterial {
  std::string authority;
  std::string certificate;
  std::string key;

  friend bool operator==(const TlsMaterial&, const TlsMaterial&) = default;
};

// A context that trusts only `material.authority`, or the system's roots if there is none, and
// takes the server's name only from subject alternative names.
absl::StatusOr<std::shared_ptr<SSL_CTX>> MakeTlsContext(const ServerAccess& settings,
                                                        const TlsMaterial& material);

// Empties this thread's OpenSSL error queue, and returns its first reason.
std::string TakeTlsError();

bool IsIpAddress(const std::string& host);

}  // namespace dra_cpu::api
