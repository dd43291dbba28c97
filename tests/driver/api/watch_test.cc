#include <future>

#include "absl/strings/str_format.h"
#include "driver/api/collection.h"
#include "tests/driver/api/loopback_api.h"
#include "tests/support/checks.h"

namespace dra_cpu::testing {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;
using Step = httplib::Server::Handler;

std::string EventLine(const char* type, int version) {
  return absl::StrFormat(R"({"type":"%s","object":{"metadata":{"resourceVersion":"%d"}}})"
                         "\n",
                         type, version);
}

Step Streams(const std::vector<std::string>& pieces) {
  return [=](const auto&, auto& response) { ReplyInChunks(response, pieces); };
}

Step Answers(int status, const std::string& body = "{}") {
  return [=](const auto&, auto& response) { Reply(response, status, body); };
}

Step Lists(int version, const std::string& items = "", const std::string& next = "") {
  return Answers(
      200, absl::StrFormat(R"({"items":[%s],"metadata":{"resourceVersion":"%d","continue":"%s"}})",
                           items, version, next));
}

// Answers each request with the next step, and repeats the last.
Step InTurn(const std::vector<Step>& steps) {
  return [=, next = std::make_shared<std::atomic<size_t>>()](const auto& request, auto& response) {
    steps[std::min((*next)++, steps.size() - 1)](request, response);
  };
}

TEST_CASE("Events arrive whole, however the stream is cut") {
  const std::string added = EventLine("ADDED", 1);
  const std::string last = EventLine("DELETED", 3);
  const LoopbackApi server(
      {.handler =
           Streams({added.substr(0, 9), added.substr(9) + "\n" + EventLine("BOOKMARK", 2) + "{",
                    last.substr(1, last.size() - 2)})});
  std::string types;
  Must(server.Client()->Watch("/things?a=b", "7", [&](auto type, const Json&) { types += type; },
                              {}));
  CHECK(types == "ADDEDBOOKMARKDELETED");
  CHECK_THAT(server.seen().at(0).target,
             Contains("/things?a=b&resourceVersion=7&watch=true&allowWatchBookmarks=true&timeout"));
}

TEST_CASE("A watch limits each event, not their sum") {
  const std::string large = std::string(size_t{3} << 20, ' ');
  const std::string line = large + "\n";
  const LoopbackApi server(
      {.handler = InTurn({Streams({line, line, line}), Streams({large, large, line}),
                          Streams({"{\"type\":"}), Streams({"{}\n"})})});
  const auto client = server.Client();
  const auto watch = [&] { return client->Watch("/", "1", [](auto, const Json&) {}, {}); };
  Must(watch());
  CHECK_THAT(ErrorOf(watch()), Contains("too large"));
  CHECK_THAT(ErrorOf(watch()), Contains("not valid JSON"));
  CHECK_THAT(ErrorOf(watch()), Contains("lacks a known type"));
}

TEST_CASE("A quiet watch stays open until something ends it") {
  const LoopbackApi server({.handler = [&](const auto&, auto& response) {
    ReplyInChunks(response, {EventLine("ADDED", 1)}, [&] { server.Stall(); });
  }});
  const auto client = server.Client();
  std::atomic<int> events = 0;
  std::stop_source stop;
  auto watch = std::async(std::launch::async, [&] {
    return client->Watch("/", "1", [&](auto, const Json&) { ++events; }, stop.get_token());
  });
  CHECK(Eventually([&] { return events == 1; }));

  SECTION("a stop") {
    stop.request_stop();
    Must(watch.get());
  }
  SECTION("a shutdown") {
    client->Shutdown();
    CHECK_THAT(ErrorOf(watch.get()), Contains("shutting down"));
  }
  SECTION("a half-closed connection") {
    server.HangUp(server.seen().at(0).client_port, SHUT_WR);
    CHECK_THAT(ErrorOf(watch.get()), Contains("closed the connection"));
  }
}

TEST_CASE("A watch that the server never answers times out") {
  const LoopbackApi server({.handler = [&](const auto&, auto&) { server.Stall(); }});
  CHECK_THAT(ErrorOf(server.Client({.timeout = 200ms})->Watch("/", "1", {}, {})),
             Contains("timed out"));
}

TEST_CASE("A listing reads every page, and starts over when it expires") {
  const LoopbackApi server(
      {.handler = InTurn({Lists(1, "1", "old"), Answers(410), Lists(2, "2", "a+b="),
                          Lists(2, "", "c"), Lists(2, "3,4")})});
  const api::Listing listing = Must(api::List(*server.Client(), "/things"));
  CHECK(Dump(listing.items) == "[2,3,4]");
  CHECK(listing.resource_version == "2");
  CHECK(server.seen().at(3).target == "/things?limit=250&continue=a%2Bb%3D");
}

TEST_CASE("A listing that is none, or has no end, is an error") {
  const auto error = [](const Step& step) {
    const LoopbackApi server({.handler = step});
    return ErrorOf(api::List(*server.Client(), "/things"));
  };
  CHECK_THAT(error(Answers(200)), Contains("not a list"));
  CHECK_THAT(error(Lists(1, "1", "same")), Contains("repeats itself"));
  CHECK_THAT(error(Answers(410)), Contains("HTTP 410"));
}

TEST_CASE("Following survives outages, busy servers and both forms of expiry") {
  std::stop_source stop;
  const Step script = InTurn({
      Answers(503),
      Lists(1),
      Streams({EventLine("ADDED", 2), EventLine("BOOKMARK", 3)}),
      Answers(410),
      Lists(4),
      Streams({R"({"type":"ERROR","object":{"code":410}})"
               "\n"}),
      Lists(5),
      Streams({EventLine("DELETED", 6)}),
      Answers(429, R"({"details":{"retryAfterSeconds":1}})"),
      Answers(500),
      Lists(7),
      [&](const auto&, auto&) { stop.request_stop(); },
  });
  std::mutex mutex;
  std::string story;
  const auto tell = [&](std::string_view word) {
    const std::lock_guard lock(mutex);
    story.append(word).append(" ");
  };
  const LoopbackApi server({.handler = [&](const httplib::Request& request, auto& response) {
    if (request.has_param("watch")) tell("from" + request.get_param_value("resourceVersion"));
    script(request, response);
  }});

  api::Follow(*server.Client(), "/things",
              {.on_list = [&](const std::vector<Json>&) { tell("list"); },
               .on_event = [&](std::string_view type, const Json&) { tell(type); },
               .on_error = [&](const absl::Status&) { tell("error"); },
               .on_bookmark = [&] { tell("alive"); }},
              kSystemClock, stop.get_token());
  const std::lock_guard lock(mutex);
  CHECK(story ==
        "error list from1 ADDED alive from3 list from4 list from5 DELETED from6 error from6 error "
        "list from7 ");
}

}  // namespace
}  // namespace dra_cpu::testing
