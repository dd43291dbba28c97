#include "driver/runtime/live_files.h"

#include <sys/stat.h>

#include "tests/driver/runtime/pinned_node.h"

namespace dra_cpu::testing {

namespace fs = std::filesystem;

SCENARIO("Live files follow moves and the pool, also across a restart") {
  PinnedNode node({.readable_cgroups = GENERATE(true, false)});
  const auto shows = [&](const std::string& exclusive, const std::string& shared) {
    return node.LiveFile("mixed", "cpuset") == exclusive + "\n" &&
           node.LiveFile("mixed", "shared-cpuset") == shared + "\n";
  };
  node.Prepare(ClaimOf("db", "4-5"));
  Must(node.runtime.Create(HolderOf("db", "mixed", 2500)));
  CHECK(shows("4-5", "0-3,6-7"));
  CHECK_THAT(node.runtime.Inspect("mixed").mounts["/run/dra-cpu"].options,
             Catch::VectorContains(std::string("ro")));
  node.runtime.Start("mixed");

  node.Prepare(ClaimOf("db", "6-7"));  // The container's cpuset as a whole stays the same.
  CHECK(Eventually([&] { return shows("6-7", "0-5"); }));

  node.Prepare(ClaimOf("other", "1"));
  CHECK(Eventually([&] { return shows("6-7", "0,2-5"); }));
  if (node.setup.readable_cgroups) CHECK(node.runtime.CpusOf("mixed") == Cpus("0,2-7"));

  node.StopDriver();
  const fs::path folder = node.paths.live_files_dir() / "mixed";
  fs::remove(folder / "cpuset");
  const fs::path stale = WriteText(node.paths.live_files_dir() / "gone/cpuset", "1\n");
  node.Unprepare("other");
  node.StartDriver();
  CHECK(Eventually([&] { return shows("6-7", "0-5") && !fs::exists(stale.parent_path()); }));

  node.runtime.Remove("mixed");
  CHECK(Eventually([&] { return !fs::exists(folder); }));
}

SCENARIO("Live files wait until the cpuset is really applied") {
  PinnedNode node;
  node.Prepare(ClaimOf("db", "4"));
  node.Run(HolderOf("db", "holder"));
  CHECK(node.LiveFile("holder", "shared-cpuset") == "\n");
  node.runtime.FailUpdates("holder", 1);
  node.Prepare(ClaimOf("db", "5"));
  REQUIRE(Eventually([&] { return node.LiveFile("holder", "cpuset") == "5\n"; }));
  CHECK(node.runtime.CpusOf("holder") == Cpus("5"));
}

SCENARIO("A container is pinned even where it cannot have live files") {
  PinnedNode node;
  node.Prepare(ClaimOf("db", "4"));
  FakeContainer holder = HolderOf("db", "holder");
  SECTION("they cannot be written") { WriteText(node.paths.live_files_dir(), "not a folder"); }
  SECTION("its /run is a read-only volume") { holder.mounts["/var/run/"] = {.options = {"ro"}}; }
  node.Run(holder);
  CHECK(node.runtime.CpusOf("holder") == Cpus("4"));
  CHECK_FALSE(node.runtime.Inspect("holder").mounts.contains("/run/dra-cpu"));
  node.Prepare(ClaimOf("db", "5"));
  CHECK(node.Reaches("holder", "5"));
}

TEST_CASE("Any user can read live files, whatever the umask") {
  const TempDir dir;
  const mode_t usual = umask(077);
  const absl::Status written = runtime::LiveFiles(dir.path()).Write("id", {.exclusive = {1}});
  umask(usual);
  Must(written);
  CHECK(fs::status(dir / "id").permissions() == fs::perms{0755});
  CHECK(fs::status(dir / "id/cpuset").permissions() == fs::perms{0644});
}

TEST_CASE("A container's id cannot lead out of the folder of live files") {
  const runtime::LiveFiles files("/live");
  CHECK(files.Folder("0a-b_C") == "/live/0a-b_C");
  CHECK(files.Folder("..") == "/live/%2E%2E");
  CHECK(files.Folder("/etc/%") == "/live/%2Fetc%2F%25");
  CHECK(files.Folder("") == "/live/%");
}

}  // namespace dra_cpu::testing
