#include "driver/model/volumes.h"

#include "tests/support/checks.h"

namespace dra_cpu::testing {

TEST_CASE("A read-only volume blocks the paths below it, by either name of /run") {
  const auto blocks = [](const std::string& volume, const std::string& path) {
    return model::IsInReadOnlyVolume({{volume, true}}, path);
  };
  CHECK(blocks("/run", "/var/run/file"));
  CHECK(blocks("/var/run", "/run/file"));
  CHECK(blocks("/var", "/var/run/file"));
  CHECK_FALSE(blocks("/var", "/run/file"));
  CHECK_FALSE(blocks("/var/lib", "/var/run/file"));
}

}  // namespace dra_cpu::testing
