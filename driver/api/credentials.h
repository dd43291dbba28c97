#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "absl/status/statusor.h"
#include "driver/api/exec_plugin.h"
#include "driver/api/server_access.h"
#include "driver/api/tls.h"
#include "driver/base/clock.h"
#include "driver/base/mutex.h"

namespace dra_cpu::api {

// What a request presents to the server.
struct Identity {
  std::string token;
  std::shared_ptr<SSL_CTX> tls;  // Null for plain HTTP. Replaced only when a certificate changes.

  friend bool operator==(const Identity&, const Identity&) = default;
};

// Follows rotating tokens and certificates. It works only when asked, and keeps the last good
// identity while files are unreadable or half replaced. Safe to share between threads.
class Credentials {
 public:
  // Both must outlive this.
  Credentials(const ServerAccess& settings, const Clock& clock)
      : settings_(settings), clock_(clock) {}

  absl::StatusOr<Identity> Current(const std::stop_token& stop);

  // Makes the next Current() go back to the source, unless `refused` is already replaced.
  void Invalidate(const Identity& refused);

 private:
  absl::Status Reload(const std::stop_token& stop) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const ServerAccess& settings_;
  const Clock& clock_;
  Mutex mutex_;
  std::optional<Identity> identity_ ABSL_GUARDED_BY(mutex_);
  TlsMaterial material_ ABSL_GUARDED_BY(mutex_);
  Time reload_at_ ABSL_GUARDED_BY(mutex_);
  std::optional<ExecCredential> from_plugin_ ABSL_GUARDED_BY(mutex_);
};

absl::StatusOr<std::string> ReadMaterial(const Material& material);

}  // namespace dra_cpu::api
