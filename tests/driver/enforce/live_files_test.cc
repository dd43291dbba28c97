#include "driver/enforce/live_files.h"

#include <sys/stat.h>

#include "tests/driver/enforce/pinned_node.h"

namespace dra_cpu::testing {

namespace fs = std::filesystem;

SCENARIO("Live files follow moves and the pool, also across a restart") {
  PinnedNode node({.cgroups = GENERATE(AnyCgroupAccess())});
  const auto shows = [&](const std::string& exclusive, const std::string& shared) {
    return Eventually([&] {
      return node.LiveFile("mixed", "cpuset") == exclusive + "\n" &&
             node.LiveFile("mixed", "shared-cpuset") == shared + "\n";
    });
  };
  node.Prepare(ClaimOf("db", "4-5"));
  Must(node.runtime.Create(HolderOf("db", "mixed", 2500)));
  CHECK(shows("4-5", "0-3,6-7"));
  CHECK_THAT(node.runtime.Inspect("mixed").mounts["/run/dra-cpu"].options,
             Catch::VectorContains(std::string("ro")));
  node.runtime.Start("mixed");

  node.Prepare(ClaimOf("db", "6-7"));  // The container's cpuset as a whole stays the same.
  CHECK(shows("6-7", "0-5"));
  node.Prepare(ClaimOf("other", "1"));
  CHECK(shows("6-7", "0,2-5"));
  CHECK(node.runtime.CpusOf("mixed") == Cpus("0,2-7"));

  node.StopDriver();
  const fs::path folder = node.paths.live_files_dir() / "mixed";  // Where every release looks.
  REQUIRE(fs::remove(folder / "cpuset"));
  const fs::path stale = WriteText(node.paths.live_files_dir() / "gone/cpuset", "1\n");
  node.Unprepare("other");
  node.StartDriver();
  CHECK(shows("6-7", "0-5"));
  CHECK(node.clock.AdvanceUntil([&] { return !fs::exists(stale.parent_path()); }));
  CHECK(shows("6-7", "0-5"));

  node.runtime.Remove("mixed");
  CHECK(node.clock.AdvanceUntil([&] { return !fs::exists(folder); }));
}

SCENARIO("A new holder gets its files without a pass of the loop, even from a driver that stops") {
  PinnedNode node;
  node.Prepare(ClaimOf("db", "4"));
  node.loop().Stop();
  node.Run(HolderOf("db", "holder"));
  node.StopDriver();
  CHECK(node.LiveFile("holder", "cpuset") == "4\n");
  CHECK(node.LiveFile("holder", "shared-cpuset") == "\n");
}

SCENARIO("Live files wait until the cpuset is really applied") {
  PinnedNode node({.cgroups = CgroupAccess::kReadOnly});
  node.Prepare(ClaimOf("db", "4"));
  node.Run(HolderOf("db", "holder"));
  REQUIRE(Eventually([&] { return node.LiveFile("holder", "cpuset") == "4\n"; }));
  CHECK(node.LiveFile("holder", "shared-cpuset") == "\n");
  node.runtime.FailUpdates("holder", 2);
  node.Prepare(ClaimOf("db", "5"));
  REQUIRE(Eventually([&] { return node.LiveFile("holder", "cpuset") == "5\n"; }));
  CHECK(node.runtime.CpusOf("holder") == Cpus("5"));
}

SCENARIO("A deleted live file comes back, and a deleted folder is reported") {
  PinnedNode node;
  node.Prepare(ClaimOf("db", "4"));
  node.Run(HolderOf("db", "holder"));
  const fs::path folder = node.paths.live_files_dir() / "holder";
  REQUIRE(Eventually([&] { return fs::remove(folder / "cpuset"); }));
  CHECK(node.clock.AdvanceUntil([&] { return node.LiveFile("holder", "cpuset") == "4\n"; }));

  fs::rename(folder, node.dir / "elsewhere");
  REQUIRE(node.clock.AdvanceUntil(
      [&] { return !node.Last().With(model::Severity::kWarning).empty(); }));
  CHECK_THAT(node.Last().With(model::Severity::kWarning).at(0).cause,
             Catch::Contains("has lost /run/dra-cpu"));
}

SCENARIO("While the disk hangs, holders are pinned and repaired, and get their files afterwards") {
  PinnedNode node;
  node.Prepare(ClaimOf("db", "4"));
  node.disk.Hang();
  node.Run(HolderOf("db", "first"));
  REQUIRE(Eventually([&] { return node.disk.waiting() == 1; }));
  node.Run(HolderOf("db", "second"));
  CHECK(node.runtime.CpusOf("second") == Cpus("4"));
  node.Prepare(ClaimOf("db", "5"));
  CHECK(node.Reaches("second", "5"));

  node.disk.Resume();
  CHECK(Eventually([&] {
    return node.LiveFile("first", "cpuset") == "5\n" && node.LiveFile("second", "cpuset") == "5\n";
  }));
}

SCENARIO("A container is pinned even where it cannot have live files") {
  PinnedNode node;
  node.Prepare(ClaimOf("db", "4"));
  FakeContainer holder = HolderOf("db", "holder");
  SECTION("no folder can be made") {
    node.StopDriver();
    fs::remove_all(node.paths.spare_folders_dir());
    WriteText(node.paths.spare_folders_dir(), "not a folder");
    node.StartDriver();
  }
  SECTION("its /run is a read-only volume") { holder.mounts["/var/run/"] = {.options = {"ro"}}; }
  SECTION("it has a volume inside the folder") { holder.mounts["/run/dra-cpu/mine"] = {}; }
  node.Run(holder);
  CHECK(node.runtime.CpusOf("holder") == Cpus("4"));
  CHECK_FALSE(node.runtime.Inspect("holder").mounts.contains("/run/dra-cpu"));
  node.Prepare(ClaimOf("db", "5"));
  CHECK(node.Reaches("holder", "5"));
}

SCENARIO("A volume that a pod mounts at /run/dra-cpu is never written") {
  PinnedNode node;
  node.Prepare(ClaimOf("db", "4"));
  node.StopDriver();
  FakeContainer holder = HolderOf("db", "holder");
  const fs::path volume = WriteText(node.dir / "volume/cpuset", "mine");
  holder.mounts["/run/dra-cpu"] = {.source = volume.parent_path()};
  node.Run(holder);
  node.StartDriver();
  node.Run(HolderOf("db", "witness"));
  REQUIRE(Eventually([&] { return node.LiveFile("witness", "cpuset") == "4\n"; }));
  CHECK(ReadText(volume) == "mine");
}

TEST_CASE("Any user can read live files, whatever the umask") {
  const mode_t usual = umask(077);
  PinnedNode node;
  node.Prepare(ClaimOf("db", "4"));
  node.Run(HolderOf("db", "holder"));
  const fs::path folder = node.paths.live_files_dir() / "holder";
  CHECK(Eventually([&] { return fs::exists(folder / "cpuset"); }));
  umask(usual);
  CHECK(fs::status(folder).permissions() == fs::perms{0755});
  CHECK(fs::status(folder / "cpuset").permissions() == fs::perms{0644});
}

TEST_CASE("A container's id cannot lead out of the folder of live files") {
  Disk disk;
  const Paths paths;
  const enforce::Cgroups cgroups(paths.host_root);
  const enforce::LiveFiles files(disk, paths, cgroups);
  CHECK(files.FolderOf("0a-b_C") == paths.live_files_dir() / "0a-b_C");
  CHECK(files.FolderOf("..") == paths.live_files_dir() / "%2E%2E");
  CHECK(files.FolderOf("/etc/%") == paths.live_files_dir() / "%2Fetc%2F%25");
  CHECK(files.FolderOf("") == paths.live_files_dir() / "%");
}

}  // namespace dra_cpu::testing
