#include "driver/base/quantity.h"

#include <map>

#include "tests/support/checks.h"

namespace dra_cpu::testing {
namespace {

TEST_CASE("Quantities are read exactly, and rounded away from zero") {
  const std::map<std::string, int64_t> values = {{"2", 2000},
                                                 {"+2.", 2000},
                                                 {".5", 500},
                                                 {"1500m", 1500},
                                                 {"1k", 1'000'000},
                                                 {"1Ki", 1'024'000},
                                                 {"0.5Mi", 524'288'000},
                                                 {"1e3", 1'000'000},
                                                 {"1E-3", 1},
                                                 {"1n", 1},
                                                 {"1001u", 2},
                                                 {"-1.0001", -1001},
                                                 {"0e2000000000", 0},
                                                 {"1e-2000000000", 1},
                                                 {"1.00000000000000000000001", 1001},
                                                 {"9223372036854775807m", INT64_MAX}};
  for (const auto& [text, milli] : values) {
    CAPTURE(text);
    CHECK(Must(ParseMilli(text)) == milli);
  }
  CHECK(Must(MilliOf(3)) == 3000);
  CHECK(Must(MilliOf(0.1)) == 100);
}

TEST_CASE("Anything else is refused") {
  for (const char* text :
       {"", ".", "m", "1K", "1ki", " 1", "1 ", "1,5", "--1", "1e", "1e1.5", "1mm"}) {
    CHECK_THAT(ErrorOf(ParseMilli(text)), Catch::Contains("is not a quantity"));
  }
  for (const char* text : {"1E", "1Ei", "1e2000000000", "9223372036854775807.1m"}) {
    CHECK_THAT(ErrorOf(ParseMilli(text)), Catch::Contains("too large"));
  }
  CHECK_THAT(ErrorOf(MilliOf(nullptr)), Catch::Contains("not null"));
}

}  // namespace
}  // namespace dra_cpu::testing
