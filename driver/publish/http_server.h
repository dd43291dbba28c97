#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace dra_cpu::publish {

struct Page {
  int status = 200;
  std::string text;
};

// Serves plain-text pages on one thread, until destroyed. It never waits for a client, so slow ones
// neither keep others out nor delay a stop. A page that takes long holds up the others.
class HttpServer {
  class Loop;

 public:
  // A request's line and headers may have this many bytes. A longer one gets status 431.
  static constexpr size_t kMaxRequestBytes = size_t{32} << 10;

  // One more connection takes the place of the oldest .
  static constexpr size_t kMaxConnections = 128;

  using Pages = std::map<std::string, std::function<Page()>>;  // By path.

  // `address` is "HOST:PORT", "[HOST]:PORT", or ":PORT" for all interfaces.
  static absl::StatusOr<std::unique_ptr<HttpServer>> OnAddress(std::string_view address,
                                                               const Pages& pages);

  // Only the process's own user can connect.
  static absl::StatusOr<std::unique_ptr<HttpServer>> OnSocket(const std::filesystem::path& socket,
                                                              const Pages& pages);

  explicit HttpServer(std::unique_ptr<Loop> loop);
  ~HttpServer();

 private:
  std::unique_ptr<Loop> loop_;
};

// The text of a page served by OnSocket().
absl::StatusOr<std::string> FetchPage(const std::filesystem::path& socket, const std::string& path);

}  // namespace dra_cpu::publish
