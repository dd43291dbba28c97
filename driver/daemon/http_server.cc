#include "driver/daemon/http_server.h"

#include <httplib.h>
#include <sys/stat.h>

#include "absl/strings/numbers.h"
#include "driver/base/status.h"

namespace dra_cpu::daemon {
namespace {

std::unique_ptr<httplib::Server> MakeServer(const HttpServer::Pages& pages, size_t threads) {
  auto server = std::make_unique<httplib::Server>();
  server->new_task_queue = [threads] { return new httplib::ThreadPool(threads); };
  // An idle or slow connection holds a thread that the kubelet's probes need.
  server->set_keep_alive_max_count(1).set_keep_alive_timeout(1).set_read_timeout(1);
  // Answering before routing means that no request body is ever read into memory.
  server->set_pre_routing_handler(
      [pages](const httplib::Request& request, httplib::Response& response) {
        const auto route = pages.find(request.path);
        const Page page = route == pages.end() ? Page{404, "not found\n"} : route->second();
        response.status = page.status;
        response.set_content(page.text, "text/plain; version=0.0.4; charset=utf-8");
        return httplib::Server::HandlerResponse::Handled;
      });
  // The library's default, SO_REUSEPORT, would let two processes share a port unnoticed.
  server->set_socket_options([](int socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
  });
  return server;
}

}  // namespace

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::OnAddress(std::string_view address,
                                                                  const Pages& pages) {
  const size_t colon = address.rfind(':');
  int port = 0;
  if (colon == std::string_view::npos ||
      !absl::SimpleAtoi(std::string(address.substr(colon + 1)), &port) || port < 0 ||
      port > 65535) {
    return Invalid("--bind-address \"%s\" needs a port, as in :8080 or 127.0.0.1:8080", address);
  }
  std::string host(address.substr(0, colon));
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);

  // "::" takes both families, where the kernel has IPv6 at all.
  for (const std::string& candidate :
       host.empty() ? std::vector<std::string>{"::", "0.0.0.0"} : std::vector{host}) {
    std::unique_ptr<httplib::Server> server = MakeServer(pages, 3);
    if (server->bind_to_port(candidate, port)) {
      return std::make_unique<HttpServer>(std::move(server));
    }
  }
  return absl::UnavailableError(absl::StrFormat(
      "cannot listen on %s; free that port, or choose another with --bind-address", address));
}

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::OnSocket(
    const std::filesystem::path& socket, const Pages& pages) {
  std::unique_ptr<httplib::Server> server = MakeServer(pages, 1);
  server->set_address_family(AF_UNIX);
  // A socket file takes the mode that its socket had when it was bound.
  server->set_socket_options([](int fd) { fchmod(fd, 0600); });
  unlink(socket.c_str());
  constexpr int kUnusedPort = 80;
  if (server->bind_to_port(socket, kUnusedPort)) {
    return std::make_unique<HttpServer>(std::move(server));
  }
  return absl::UnavailableError("cannot listen on " + socket.native() +
                                "; check that its folder is writable");
}

HttpServer::HttpServer(std::unique_ptr<httplib::Server> server)
    : server_(std::move(server)), thread_([this] {
        server_->listen_after_bind();
        finished_ = true;
      }) {}

HttpServer::~HttpServer() {
  // stop() does nothing until the thread has begun to listen.
  while (!server_->is_running() && !finished_) std::this_thread::yield();
  server_->stop();
  thread_.join();
}

absl::StatusOr<std::string> FetchPage(const std::filesystem::path& socket,
                                      const std::string& path) {
  httplib::ClientImpl client(socket);
  client.set_address_family(AF_UNIX);
  client.set_connection_timeout(3);
  client.set_read_timeout(3);
  httplib::Result result = client.Get(path, {{"Host", "localhost"}});
  if (result && result->status == 200) return std::move(result->body);
  return absl::UnavailableError("no daemon answers on " + socket.native());
}

}  // namespace dra_cpu::daemon
