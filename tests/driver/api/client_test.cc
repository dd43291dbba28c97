#include "driver/api/client.h"

#include <csignal>
#include <future>

#include "driver/api/http_client.h"
#include "driver/base/unique_fd.h"
#include "tests/driver/api/loopback_api.h"
#include "tests/support/checks.h"

namespace dra_cpu::testing {
namespace {

using namespace std::chrono_literals;
using api::Method;
using Catch::Contains;

TEST_CASE("Calls carry their method, body and token over one connection") {
  const LoopbackApi server({.handler = [](const httplib::Request& request, auto& response) {
    Reply(response, 201, Dump({{"encoding", request.get_header_value("Accept-Encoding")}}));
  }});
  std::vector<int> observed;
  const auto client = server.Client({.observe = [&](int status) { observed.push_back(status); }});

  CHECK(TextAt(Must(client->Get("/" + api::Escape("a/b c?%é\r\n"))), "encoding") == "identity");
  for (const Method method : {Method::kPost, Method::kPut, Method::kDelete}) {
    Must(client->Send({method, "/things", {{"n", 1}}}));
  }

  const std::vector<SeenRequest> seen = server.seen();
  REQUIRE(seen.size() == 4);
  CHECK(seen[0].target == "/a%2Fb%20c%3F%25%C3%A9%0D%0A");
  CHECK(seen[1].method + seen[2].method + seen[3].method == "POSTPUTDELETE");
  for (const SeenRequest& request : seen) {
    CHECK(request.authorization == "Bearer secret");
    CHECK(request.client_port == seen[0].client_port);
    CHECK(request.body == (request.method == "GET" ? "" : R"({"n":1})"));
  }
  CHECK(observed == std::vector{201, 201, 201, 201});
  CHECK_THAT(ErrorOf(client->Get("/a\r\nb")), Contains("not escaped"));
}

TEST_CASE("A refusal keeps the server's message and is not repeated") {
  const LoopbackApi server({.handler = [](const httplib::Request& request, auto& response) {
    Reply(response, std::stoi(request.path.substr(1)), R"({"kind":"Status","message":"not\nnow"})");
  }});
  const auto client = server.Client();
  using enum absl::StatusCode;
  const std::map<int, absl::StatusCode> codes = {
      {302, kUnavailable},      {400, kInvalidArgument}, {401, kUnauthenticated},
      {403, kPermissionDenied}, {404, kNotFound},        {409, kAborted},
      {410, kOutOfRange},       {422, kInvalidArgument}, {429, kResourceExhausted},
      {500, kUnavailable},      {503, kUnavailable}};
  for (const auto& [http_status, code] : codes) {
    const absl::Status error = client->Get("/" + std::to_string(http_status)).status();
    CHECK(error.code() == code);
    CHECK_THAT(ErrorOf(error), Contains("not now (HTTP " + std::to_string(http_status)));
    CHECK_FALSE(api::RetryAfter(error).has_value());
  }
  CHECK(server.seen().size() == codes.size());
}

TEST_CASE("The wait that a busy server asks for comes with its error") {
  const LoopbackApi server({.handler = [](const httplib::Request& request, auto& response) {
    if (request.path == "/body")
      return Reply(response, 429, R"({"details":{"retryAfterSeconds":3}})");
    response.set_header("Retry-After", request.path.substr(1));
    Reply(response, 429, "Too many requests\n");
  }});
  const auto client = server.Client();
  CHECK(ErrorOf(client->Get("/7")) == "Too many requests (HTTP 429)");
  CHECK(api::RetryAfter(client->Get("/7").status()) == 7s);
  CHECK(api::RetryAfter(client->Get("/body").status()) == 3s);
  CHECK(api::RetryAfter(client->Get("/99999999999").status()) == 300s);
  CHECK_FALSE(api::RetryAfter(client->Get("/soon").status()).has_value());
}

TEST_CASE("A connection that the server closed while it was idle fails no call") {
  const LoopbackApi server;
  const auto client = server.Client();
  Must(client->Get("/"));
  for (const int how : {SHUT_RDWR, SHUT_WR}) {
    server.HangUp(server.seen().back().client_port, how);
    Must(client->Get("/"));
    server.HangUp(server.seen().back().client_port, how);
    Must(client->Send({Method::kPost, "/", Json::object()}));
  }
  CHECK(server.seen().size() == 5);
}

TEST_CASE("A call whose connection closes under it is repeated, unless it creates") {
  std::atomic<bool> drop = false;
  const LoopbackApi server({.handler = [&](const httplib::Request& request, auto&) {
    if (drop.exchange(false)) server.HangUp(request.remote_port, SHUT_WR);
  }});
  const auto client = server.Client();
  Must(client->Get("/"));

  drop = true;
  Must(client->Send({Method::kPut, "/", Json::object()}));
  CHECK(server.seen().size() == 3);

  drop = true;
  const absl::Status error = client->Send({Method::kPost, "/", Json::object()}).status();
  CHECK(absl::IsUnavailable(error));
  CHECK_THAT(ErrorOf(error), Contains("closed the connection"));
  CHECK(server.seen().size() == 4);
}

TEST_CASE("A server that is down is named") {
  std::optional<LoopbackApi> server(std::in_place);
  int observed = -1;
  const auto client = server->Client({.observe = [&](int status) { observed = status; }});
  const std::string url = server->url();
  server.reset();
  CHECK_THAT(ErrorOf(client->Get("/")), Contains(url + ": cannot connect"));
  CHECK(observed == 0);
}

TEST_CASE("A hung call blocks no other, and ends at shutdown") {
  const LoopbackApi server({.handler = [&](const httplib::Request& request, auto&) {
    if (request.path == "/hang") server.Stall();
  }});
  const auto client = server.Client({.timeout = 1h});
  auto hung = std::async(std::launch::async, [&] { return client->Get("/hang").status(); });
  CHECK(Eventually([&] { return server.seen().size() == 1; }));
  CHECK(client->Get("/other").ok());

  client->Shutdown();
  CHECK_THAT(ErrorOf(hung.get()), Contains("shutting down"));
  CHECK_THAT(ErrorOf(client->Get("/other")), Contains("shutting down"));
}

TEST_CASE("A handshake that gets no answer times out, or ends at shutdown") {
  std::signal(SIGPIPE, SIG_IGN);  // As in main. The other cases get this from their server.
  const UniqueFd listener(socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  REQUIRE(bind(listener.get(), reinterpret_cast<sockaddr*>(&address), size) == 0);
  REQUIRE(listen(listener.get(), 4) == 0);
  REQUIRE(getsockname(listener.get(), reinterpret_cast<sockaddr*>(&address), &size) == 0);
  const api::ServerAccess settings = {
      .endpoint = {.host = "127.0.0.1", .port = ntohs(address.sin_port)},
      .skip_verification = true};

  const auto patient = Must(api::MakeHttpClient(settings, {.timeout = 1h}));
  auto call = std::async(std::launch::async, [&] { return patient->Get("/").status(); });
  const UniqueFd accepted(accept(listener.get(), nullptr, nullptr));
  char hello = 0;
  CHECK(read(accepted.get(), &hello, 1) == 1);
  patient->Shutdown();
  CHECK_THAT(ErrorOf(call.get()), Contains("shutting down"));

  const auto hasty = Must(api::MakeHttpClient(settings, {.timeout = 200ms}));
  CHECK_THAT(ErrorOf(hasty->Get("/")), Contains("timed out"));
}

TEST_CASE("A silent or trickling server cannot hold a call") {
  const LoopbackApi server({.handler = [&](const httplib::Request& request, auto& response) {
    if (request.path == "/silent") return server.Stall();
    response.set_chunked_content_provider("application/json", [](size_t, httplib::DataSink& sink) {
      std::this_thread::sleep_for(10ms);
      return sink.write(" ", 1);
    });
  }});
  const auto client = server.Client({.timeout = 200ms});
  CHECK_THAT(ErrorOf(client->Get("/silent")), Contains("timed out"));
  CHECK_THAT(ErrorOf(client->Get("/trickle")), Contains("timed out"));
}

TEST_CASE("An unusable reply is an outage, and the next call works") {
  const LoopbackApi server({.handler = [&](const httplib::Request& request, auto& response) {
    if (request.path == "/html") Reply(response, 200, "<html>");
    if (request.path == "/deep") Reply(response, 200, std::string(100'000, '['));
    if (request.path == "/line") response.set_header("Warning", std::string(6000, 'x'));
    for (int i = 0; request.path == "/headers" && i < 2000; ++i)
      response.set_header("Warning", "x");
    if (request.path == "/cut") {
      ReplyInChunks(response, {"{}"}, [&, port = request.remote_port] { server.HangUp(port); });
    }
    if (request.path != "/endless") return;
    response.set_chunked_content_provider("application/json", [](size_t, httplib::DataSink& sink) {
      const std::string blanks(1 << 20, ' ');
      return sink.write(blanks.data(), blanks.size());
    });
  }});
  const auto client = server.Client({.timeout = 5min});
  for (const auto& [path, text] :
       std::map<std::string, std::string>{{"/html", "not valid JSON"},
                                          {"/deep", "nested more than"},
                                          {"/headers", "take 16 KiB"},
                                          {"/line", "one of them 5 KiB"},
                                          {"/cut", "closed"},
                                          {"/endless", "is 65536 KiB"}}) {
    const absl::Status error = client->Get(path).status();
    CHECK(absl::IsUnavailable(error));
    CHECK_THAT(ErrorOf(error), Contains(text));
    Must(client->Get("/"));
  }
}

}  // namespace
}  // namespace dra_cpu::testing
