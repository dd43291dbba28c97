#include "driver/cli/print/wrap.h"

#include "tests/support/checks.h"

namespace dra_cpu::testing {
namespace {

TEST_CASE("Text breaks at a space, else after a comma or slash, else anywhere") {
  using Lines = std::vector<std::string>;
  CHECK(cli::Wrap("one two three", 7) == Lines{"one two", "three"});
  CHECK(cli::Wrap("0-3,8-11,16", 7) == Lines{"0-3,", "8-11,16"});
  CHECK(cli::Wrap("ns/abcdefg", 4) == Lines{"ns/", "abcd", "efg"});
  CHECK(cli::Wrap("", 4) == Lines{""});
}

TEST_CASE("Only the widest column gives way to the screen") {
  CHECK(cli::FitToScreen({{"key", std::string(80, 'x')}}) ==
        cli::Rows{{"key", std::string(75, 'x')}, {"", "xxxxx"}});
}

}  // namespace
}  // namespace dra_cpu::testing
