#include "driver/publish/http_server.h"

#include <netinet/in.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <vector>

#include "driver/base/unique_fd.h"
#include "tests/support/checks.h"
#include "tests/support/skip.h"

namespace dra_cpu::testing {
namespace {

using Catch::EndsWith;
using Catch::StartsWith;
using publish::HttpServer;

constexpr std::string_view kProbeLine = "GET /healthz HTTP/1.1\r\n";

// It makes no assertion, so a child process can use it. Failures show as empty replies.
class LoopbackServer {
 public:
  LoopbackServer() {
    // Bound but not listening, this keeps the port from others until the server has it.
    const UniqueFd placeholder(socket(AF_INET, SOCK_STREAM, 0));
    const int on = 1;
    setsockopt(placeholder.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
    socklen_t size = sizeof(address_);
    if (bind(placeholder.get(), address(), size) != 0) return;
    getsockname(placeholder.get(), address(), &size);
    auto server = HttpServer::OnAddress(
        "127.0.0.1:" + std::to_string(ntohs(address_.sin_port)),
        {{"/healthz", [] { return publish::Page{.text = "ok\n"}; }},
         {"/large", [] { return publish::Page{.text = std::string(8 << 20, 'x')}; }}});
    if (server.ok()) server_ = *std::move(server);
  }

  void Stop() { server_.reset(); }

  // Connects, and sends `bytes`. The timeouts only bound a failing test.
  UniqueFd Open(std::string_view bytes) {
    UniqueFd client(socket(AF_INET, SOCK_STREAM, 0));
    const timeval patience{.tv_sec = 30};
    setsockopt(client.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
    setsockopt(client.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
    if (!server_ || connect(client.get(), address(), sizeof(address_)) != 0) return {};
    Send(client, bytes);
    return client;
  }

  static bool Send(const UniqueFd& client, std::string_view bytes) {
    return send(client.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
  }

  static std::string Reply(const UniqueFd& client) {
    std::string reply;
    std::array<char, 65536> chunk{};
    for (ssize_t size = 0; (size = recv(client.get(), chunk.data(), chunk.size(), 0)) > 0;) {
      reply.append(chunk.data(), size);
    }
    return reply;
  }

  std::string Probe(const std::string& headers = "") {
    return Reply(Open(std::string(kProbeLine) + headers + "\r\n"));
  }

 private:
  sockaddr* address() { return reinterpret_cast<sockaddr*>(&address_); }

  sockaddr_in address_{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  std::unique_ptr<HttpServer> server_;
};

bool IsClosedByServer(const UniqueFd& client) {
  char byte = 0;
  const ssize_t size = recv(client.get(), &byte, 1, MSG_DONTWAIT);
  return size == 0 || (size < 0 && errno == ECONNRESET);
}

TEST_CASE_METHOD(LoopbackServer, "A probe is answered while silent and slow clients still wait") {
  const std::string_view sent = GENERATE(std::string_view(), kProbeLine);
  std::vector<UniqueFd> clients(24);
  for (UniqueFd& client : clients) client = Open(sent);
  CHECK_THAT(Probe(), StartsWith("HTTP/1.1 200") && EndsWith("\r\n\r\nok\n"));
  CHECK(std::ranges::none_of(clients, IsClosedByServer));

  for (const char byte : std::string(kProbeLine.substr(sent.size())) + "\r\n") {
    Send(clients[0], {&byte, 1});
    Probe();  // Lets the server read that byte by itself.
  }
  CHECK_THAT(Reply(clients[0]), EndsWith("ok\n"));

  Stop();
  CHECK(Eventually([&] { return std::ranges::all_of(clients, IsClosedByServer); }));
}

TEST_CASE_METHOD(LoopbackServer, "Clients that do not read their reply hold up nobody") {
  std::vector<UniqueFd> clients(4);
  for (UniqueFd& client : clients) client = Open("GET /large HTTP/1.1\r\n\r\n");
  CHECK_THAT(Probe(), EndsWith("ok\n"));
  CHECK(Reply(clients[0]).size() > 8 << 20);
}

TEST_CASE_METHOD(LoopbackServer, "Past the limit on connections, the oldest make way") {
  std::vector<UniqueFd> clients(2 * HttpServer::kMaxConnections);
  for (UniqueFd& client : clients) client = Open("");
  CHECK_THAT(Probe(), EndsWith("ok\n"));
  CHECK(Eventually([&] {
    return std::ranges::count_if(clients, IsClosedByServer) == HttpServer::kMaxConnections + 1;
  }));
  CHECK_FALSE(IsClosedByServer(clients.back()));
}

TEST_CASE_METHOD(LoopbackServer, "A request may be as long as the limit, and no longer") {
  const size_t room = HttpServer::kMaxRequestBytes - kProbeLine.size() - sizeof("X: \r\n\r\n") + 1;
  CHECK_THAT(Probe("X: " + std::string(room, 'x') + "\r\n"), EndsWith("ok\n"));
  CHECK_THAT(Probe("X: " + std::string(room + 1, 'x') + "\r\n"),
             StartsWith("HTTP/1.1 431") && Catch::Contains("32768 bytes"));
}

TEST_CASE_METHOD(LoopbackServer, "Odd requests get plain answers") {
  CHECK_THAT(Probe("Range: bytes=0-,0-,0-\r\n"), StartsWith("HTTP/1.1 200") && EndsWith("\nok\n"));
  CHECK_THAT(Reply(Open("nonsense\n\n")), StartsWith("HTTP/1.1 400"));
  CHECK_THAT(Reply(Open("GET /other HTTP/1.0\r\n\r\n")), StartsWith("HTTP/1.1 404"));
}

// Offers 300 MiB after `start`, which leaves a request line or a header open.
bool RefusesFlood(LoopbackServer& server, std::string_view start, std::string_view piece) {
  std::string block;
  while (block.size() < 1 << 20) block += piece;
  const UniqueFd client = server.Open(start);
  int blocks = 0;
  while (blocks < 300 && LoopbackServer::Send(client, block)) ++blocks;
  return blocks < 300 && LoopbackServer::Reply(client).starts_with("HTTP/1.1 431") &&
         server.Probe().ends_with("ok\n");
}

TEST_CASE("300 MiB of headers are refused under a cap on memory and CPU time") {
#ifdef DRA_CPU_SANITIZED
  SKIP("a sanitizer's shadow memory does not fit under the cap");
#endif
  const pid_t child = fork();
  if (child == 0) {
    const rlimit memory{128 << 20, 128 << 20};  // Thread stacks count.
    const rlimit seconds{5, 5};
    if (setrlimit(RLIMIT_DATA, &memory) != 0 || setrlimit(RLIMIT_CPU, &seconds) != 0) _exit(2);
    LoopbackServer server;
    _exit(RefusesFlood(server, kProbeLine, "X: many\r\n") &&
                  RefusesFlood(server, kProbeLine, "x") && RefusesFlood(server, "GET /", "x")
              ? 0
              : 1);
  }
  int status = -1;
  REQUIRE(waitpid(child, &status, 0) == child);
  CHECK(status == 0);
}

}  // namespace
}  // namespace dra_cpu::testing
