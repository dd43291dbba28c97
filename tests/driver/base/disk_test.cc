#include "driver/base/disk.h"

#include <fstream>

#include "tests/support/checks.h"
#include "tests/support/temp_dir.h"

namespace dra_cpu::testing {
namespace {

TEST_CASE("Replacing a file leaves its readers the old content, and no temporary") {
  const TempDir dir;
  const auto path = dir / "new/folder/file";
  Must(Disk().Replace(path, "old", 0600));
  std::ifstream reader(path);
  Must(Disk().Replace(path, "new", 0600));
  Must(Disk().Sync(path));

  std::string seen;
  reader >> seen;
  CHECK(seen == "old");
  CHECK(ReadText(path) == "new");
  CHECK(Must(ListFolder(path.parent_path())) == std::vector{path});
  CHECK(status(path).permissions() == std::filesystem::perms{0600});
}

TEST_CASE("Disk errors name the path") {
  const TempDir dir;
  const auto file = WriteText(dir / "file", "12345");
  CHECK_THAT(ErrorOf(Disk().Replace(file / "below", "x")), Catch::Contains(file));
  CHECK_THAT(ErrorOf(ReadFile(file, 4)), Catch::Contains(file) && Catch::Contains("4 bytes"));
  CHECK(absl::IsNotFound(ReadFile(dir / "missing", 4).status()));
  CHECK(Disk().Remove(dir / "missing").ok());
}

TEST_CASE("A write does not follow a link that was put in its place") {
  const TempDir dir;
  const auto target = WriteText(dir / "target", "untouched");
  create_symlink(target, dir / "link");
  CHECK_FALSE(Disk().Write(dir / "link", "x", 0644).ok());
  CHECK(ReadText(target) == "untouched");
}

}  // namespace
}  // namespace dra_cpu::testing
