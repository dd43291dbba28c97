#include "tests/driver/api/loopback_api.h"
#include "tests/support/checks.h"

namespace dra_cpu::testing {
namespace {

TEST_CASE("Deep data in an object hides nothing else") {
  const std::string deep = std::string(5000, '[') + R"("]\"")" + std::string(5000, ']');
  const LoopbackApi server({.handler = [&](const httplib::Request&, auto& response) {
    Reply(response, 200, R"({"a": )" + deep + R"(, "b": 1, "c": )" + deep + R"(, "d": 2})");
  }});
  const auto client = server.Client({});
  const Json object = Must(client->Get("/"));
  CHECK(IntegerAt(object, "b") == 1);
  CHECK(IntegerAt(object, "d") == 2);
}

}  // namespace
}  // namespace dra_cpu::testing
