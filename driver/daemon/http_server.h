#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <thread>

#include "absl/status/statusor.h"

namespace httplib {
class Server;
}

namespace dra_cpu::daemon {

struct Page {
  int status = 200;
  std::string text;
};

// Serves plain-text pages on a few threads, until destroyed.
class HttpServer {
 public:
  using Pages = std::map<std::string, std::function<Page()>>;  // By path.

  // `address` is "HOST:PORT", "[HOST]:PORT", or ":PORT" for all interfaces.
  static absl::StatusOr<std::unique_ptr<HttpServer>> OnAddress(std::string_view address,
                                                               const Pages& pages);

  // Only the process's own user can connect.
  static absl::StatusOr<std::unique_ptr<HttpServer>> OnSocket(const std::filesystem::path& socket,
                                                              const Pages& pages);

  // Takes a server that is bound already.
  explicit HttpServer(std::unique_ptr<httplib::Server> server);
  ~HttpServer();

 private:
  std::unique_ptr<httplib::Server> server_;
  std::atomic<bool> finished_ = false;
  std::thread thread_;
};

// The text of a page served by OnSocket().
absl::StatusOr<std::string> FetchPage(const std::filesystem::path& socket, const std::string& path);

}  // namespace dra_cpu::daemon
