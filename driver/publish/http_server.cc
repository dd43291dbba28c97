#include "driver/publish/http_server.h"

#include <fcntl.h>
#include <httplib.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <list>
#include <thread>
#include <vector>

#include "absl/strings/numbers.h"
#include "driver/base/status.h"
#include "driver/base/unique_fd.h"
#include "driver/base/worker.h"

namespace dra_cpu::publish {

// httplib binds the socket and speaks HTTP, but does no I/O with clients. It limits only each read
// and each header, and gives every connection a thread for as long as the client likes.
class PageResponder : private httplib::Server {
 public:
  explicit PageResponder(const HttpServer::Pages& pages) {
    set_pre_routing_handler([pages](const httplib::Request& request, httplib::Response& response) {
      const auto route = pages.find(request.path);
      const Page page = route == pages.end() ? Page{404, "not found\n"} : route->second();
      response.status = page.status;
      response.set_content(page.text, "text/plain; version=0.0.4; charset=utf-8");
      return HandlerResponse::Handled;
    });
  }

  // Returns a socket that listens and does not block, or none.
  UniqueFd Listen(int family, const std::string& host, int port, httplib::SocketOptions options) {
    set_address_family(family).set_socket_options(std::move(options));
    if (!bind_to_port(host, port)) return {};
    UniqueFd listener(svr_sock_.exchange(INVALID_SOCKET));
    ::listen(listener.get(), SOMAXCONN);  // A burst would overflow httplib's backlog of five.
    fcntl(listener.get(), F_SETFL, O_NONBLOCK);
    return listener;
  }

  // No page depends on a header, so httplib sees none: Range alone could multiply a reply's size.
  std::string Answer(const std::string& request) {
    const std::string head = request.substr(0, request.find('\n') + 1) + "\r\n";
    httplib::detail::BufferStream stream;
    stream.write(head.data(), head.size());
    bool closed = false;
    process_request(stream, /*close_connection=*/true, closed, nullptr);
    return stream.get_buffer().substr(head.size());
  }
};

namespace {

std::string RequestTooLargeReply() {
  const std::string text = absl::StrFormat(
      "the request has more than %d bytes of headers; send fewer\n", HttpServer::kMaxRequestBytes);
  return absl::StrFormat(
      "HTTP/1.1 431 Request Header Fields Too Large\r\nConnection: close\r\n"
      "Content-Length: %d\r\n\r\n%s",
      text.size(), text);
}

}  // namespace

// Moves the bytes of all connections, and answers each request once it is complete.
class HttpServer::Loop {
 public:
  Loop(const char* name, std::unique_ptr<PageResponder> responder, UniqueFd listener)
      : responder_(std::move(responder)),
        listener_(std::move(listener)),
        thread_(StartThread(name, std::bind_front(&Loop::Run, this))) {}

 private:
  enum class Stage { kReading, kWriting, kDone };

  struct Connection {
    UniqueFd socket;
    std::string bytes;  // The request, then the unsent reply.
    Stage stage = Stage::kReading;
  };

  void Run(const std::stop_token& stop) {
    const std::stop_callback on_stop(stop, [this] { eventfd_write(stopped_.get(), 1); });
    while (!stop.stop_requested()) {
      std::vector<pollfd> watched = {{.fd = stopped_.get(), .events = POLLIN},
                                     {.fd = listener_.get(), .events = POLLIN}};
      for (const Connection& connection : connections_) {
        watched.push_back(
            {.fd = connection.socket.get(),
             .events = connection.stage == Stage::kReading ? short{POLLIN} : short{POLLOUT}});
      }
      if (poll(watched.data(), watched.size(), -1) <= 0) continue;

      auto event = watched.begin() + 2;
      for (Connection& connection : connections_) {
        if ((event++)->revents == 0) continue;
        connection.stage == Stage::kReading ? Read(connection) : Write(connection);
      }
      connections_.remove_if([](const Connection& each) { return each.stage == Stage::kDone; });
      // One at a time, so that a prompt client is read before a burst can push it out.
      if (watched[1].revents != 0) Accept();
    }
  }

  void Accept() {
    if (connections_.size() >= kMaxConnections) DropOldest();
    UniqueFd socket(accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (socket.valid()) {
      connections_.emplace_back().socket = std::move(socket);
    } else if (errno != EAGAIN && errno != ECONNABORTED && !DropOldest()) {
      // Out of descriptors or memory. The listener stays readable, so do not spin on it.
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  }

  bool DropOldest() {
    if (connections_.empty()) return false;
    connections_.pop_front();
    return true;
  }

  void Read(Connection& connection) {
    std::string& request = connection.bytes;
    std::array<char, 4096> chunk{};
    const size_t had = request.size();
    const ssize_t received = recv(connection.socket.get(), chunk.data(),
                                  std::min(chunk.size(), kMaxRequestBytes - had), 0);
    if (received <= 0) {
      if (received == 0 || errno != EAGAIN) connection.stage = Stage::kDone;
      return;
    }
    request.append(chunk.data(), received);
    const size_t unsearched = had - std::min<size_t>(had, 2);
    if (request.find("\n\r\n", unsearched) != std::string::npos ||
        request.find("\n\n", unsearched) != std::string::npos) {
      connection.bytes = responder_->Answer(request);
      connection.stage = Stage::kWriting;
    } else if (request.size() == kMaxRequestBytes) {
      connection.bytes = RequestTooLargeReply();
      connection.stage = Stage::kWriting;
    }
  }

  static void Write(Connection& connection) {
    std::string& reply = connection.bytes;
    const ssize_t sent = send(connection.socket.get(), reply.data(), reply.size(), MSG_NOSIGNAL);
    if (sent > 0) reply.erase(0, sent);
    if (reply.empty() || (sent < 0 && errno != EAGAIN)) connection.stage = Stage::kDone;
  }

  const std::unique_ptr<PageResponder> responder_;
  const UniqueFd listener_;
  const UniqueFd stopped_{eventfd(0, EFD_CLOEXEC)};
  std::list<Connection> connections_;  // Oldest first.
  std::jthread thread_;
};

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

  // The library's default, SO_REUSEPORT, would let two processes share a port unnoticed.
  const auto reuse_address = [](int socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
  };
  // "::" takes both families, where the kernel has IPv6 at all.
  for (const std::string& candidate :
       host.empty() ? std::vector<std::string>{"::", "0.0.0.0"} : std::vector{host}) {
    auto responder = std::make_unique<PageResponder>(pages);
    UniqueFd listener = responder->Listen(AF_UNSPEC, candidate, port, reuse_address);
    if (!listener.valid()) continue;
    return std::make_unique<HttpServer>(
        std::make_unique<Loop>("http", std::move(responder), std::move(listener)));
  }
  return absl::UnavailableError(absl::StrFormat(
      "cannot listen on %s; free that port, or choose another with --bind-address", address));
}

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::OnSocket(
    const std::filesystem::path& socket, const Pages& pages) {
  auto responder = std::make_unique<PageResponder>(pages);
  unlink(socket.c_str());
  constexpr int kUnusedPort = 80;
  // A socket file takes the mode that its socket had when it was bound.
  UniqueFd listener =
      responder->Listen(AF_UNIX, socket, kUnusedPort, [](int fd) { fchmod(fd, 0600); });
  if (listener.valid()) {
    return std::make_unique<HttpServer>(
        std::make_unique<Loop>("report", std::move(responder), std::move(listener)));
  }
  return absl::UnavailableError("cannot listen on " + socket.native() +
                                "; check that its folder is writable");
}

HttpServer::HttpServer(std::unique_ptr<Loop> loop) : loop_(std::move(loop)) {}

HttpServer::~HttpServer() = default;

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

}  // namespace dra_cpu::publish
