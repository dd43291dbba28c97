#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "driver/api/client.h"
#include "driver/api/credentials.h"
#include "driver/api/server_access.h"

namespace dra_cpu::api {

struct HttpRequest {
  std::string method;
  std::string path;
  std::string body;
  std::string body_type = kJsonType;
  std::string reply_type = kJsonType;
  std::chrono::milliseconds head_timeout;  // Until the reply's headers are in.
  std::chrono::milliseconds total_timeout;
  size_t max_bytes = 0;  // Of the body, or with `on_line` of each line.

  // If set, gets each line of a successful reply as it arrives. Returning false ends the exchange.
  std::function<bool(std::string_view line)> on_line;
};

struct HttpReply {
  int status = 0;  // Stays 0 if none arrived.
  std::string retry_after;
  std::string body;
};

// One kept-alive HTTP connection, opened by its first exchange. For one thread at a time.
class Channel {
 public:
  // `settings` must outlive this.
  Channel(const ServerAccess& settings, std::shared_ptr<SSL_CTX> tls);
  ~Channel();

  // Returns OK for any complete reply, Aborted if the connection broke before one began, and
  // otherwise Unavailable. A stop interrupts everything except looking up the host's name.
  absl::Status Exchange(const HttpRequest& request, const std::string& token, HttpReply& reply,
                        const std::stop_token& stop);

  // Whether the connection is open, in order, and was made as `identity`.
  bool CanServe(const Identity& identity) const;

 private:
  class Transport;
  std::unique_ptr<Transport> transport_;
};

}  // namespace dra_cpu::api
