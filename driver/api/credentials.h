#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "absl/status/statusor.h"
#include "driver/api/exec_plugin.h"
#include "driver/api/settings.h"
#include "driver/api/tls.h"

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
  // `settings` must outlive this.
  explicit Credentials(const Settings& settings) : settings_(settings) {}

  absl::StatusOr<Identity> Current(const std::stop_token& stop);

  // Makes the next Current() go back to the source, unless `refused` is already replaced.
  void Invalidate(const Identity& refused);

 private:
  absl::Status Reload(const std::stop_token& stop);

  const Settings& settings_;
  std::mutex mutex_;
  std::optional<Identity> identity_;
  TlsMaterial material_;
  std::chrono::steady_clock::time_point reload_at_;
  std::optional<ExecCredential> from_plugin_;
};

absl::StatusOr<std::string> ReadMaterial(const Material& material);

}  // namespace dra_cpu::api
