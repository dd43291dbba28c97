#include "driver/ledger/daemon_lock.h"
#include "driver/prepare/allocation.h"
#include "tests/test_node/test_node.h"

namespace dra_cpu::testing {
namespace {

SCENARIO("A restarted daemon knows every grant") {
  TestNode node;
  const CpuSet running = node.Launch("running", {{"cpudevnuma001", 2}});
  node.Allocate(AllocatedClaim("waiting", {{"cpudevnuma001", 2}}));
  const auto devices = Must(node.Prepare("waiting"));
  const std::string ledger = ReadText(node.paths().ledger());
  node.Stop();

  WHEN("nothing else happened") { Must(node.Start()); }
  WHEN("a reboot emptied the CDI folder") {
    remove_all(node.paths().cdi_dir);
    Must(node.Start());
    CHECK_FALSE(node.CdiEnv(devices.at(0).cdi_id).empty());
  }
  WHEN("the ledger is missing") {
    remove(node.paths().ledger());
    Must(node.Start());
  }
  WHEN("the ledger is damaged, twice") {
    for (const char* damage : {"first", "second"}) {
      node.Stop();
      WriteText(node.paths().ledger(), damage);
      Must(node.Start());
    }
    CHECK(ReadText(node.paths().plugin_dir() / "ledger.json.damaged-1") == "first");
    CHECK(ReadText(node.paths().plugin_dir() / "ledger.json.damaged-2") == "second");
  }

  CHECK(ReadText(node.paths().ledger()) == ledger);
  CHECK(Must(node.Prepare("waiting")) == devices);
  node.StartHolder("waiting");
  CHECK(node.runtime.CpusOf("running") == running);
  CHECK(node.runtime.CpusOf("waiting") == Cpus("4-7") - running);
  node.ExpectRulesHold();
}

TEST_CASE("A ledger from a newer release is refused, and nothing is touched") {
  TestNode node;
  node.Launch("a", {{}});
  node.Stop();
  const std::string newer = R"({"version":2,"anything":"else"})";
  WriteText(node.paths().ledger(), newer);
  CHECK_THAT(ErrorOf(node.Start()),
             Catch::Contains("format version 2") && Catch::Contains("run the newer release"));
  node.Stop();
  CHECK(ReadText(node.paths().ledger()) == newer);
  CHECK_FALSE(node.CdiEnv("dra.cpu/cpus=uid-a_cpus").empty());
}

SCENARIO("A running daemon restores a ledger that something else has spoiled") {
  TestNode node;
  node.Launch("a", {{}});
  const std::filesystem::path path = node.paths().ledger();
  const std::string ledger = ReadText(path);
  const auto is_restored = [&] { return ReadFile(path, 1 << 20).value_or("") == ledger; };

  WHEN("it is removed") {
    remove(path);
    CHECK(Eventually(is_restored));
  }
  WHEN("it is damaged") {
    Must(Disk().Replace(path, "damage"));
    CHECK(Eventually(is_restored));
    CHECK(ReadText(node.paths().plugin_dir() / "ledger.json.damaged-1") == "damage");
  }
  WHEN("it is from a newer release") {
    Must(Disk().Replace(path, R"({"version":2})"));
    CHECK(Eventually([&] { return node.Problem("state").find("version 2") != std::string::npos; }));
    CHECK_THAT(ErrorOf(node.Unprepare("a")), Catch::Contains("version 2"));
    CHECK(ReadText(path) == R"({"version":2})");
  }
}

TEST_CASE("A container whose grant was lost with both ledger and specs is named") {
  TestNode node;
  node.Launch("a", {{}});
  node.StartContainer({.id = "plain"});
  node.Stop();
  remove(node.paths().ledger());
  remove_all(node.paths().cdi_dir);
  Must(node.Start());
  const auto violations = node.Status().With(model::Severity::kError);
  REQUIRE(violations.size() == 1);
  CHECK_THAT(violations[0].Message(),
             Catch::Contains("container a has lost") && Catch::Contains("recreate the pod"));
}

TEST_CASE("A grant is collected only when its claim is gone and it has no container") {
  TestNode node;
  for (const char* claim : {"deleted", "deallocated", "replaced", "alive", "still-running"}) {
    node.Launch(claim, {{}});
    if (claim != std::string("still-running")) node.RemoveContainer(claim);
  }
  node.Stop();
  node.DeleteClaim("deleted");
  node.DeleteClaim("still-running");
  node.Allocate(AllocatedClaim("deallocated", {}));
  Json namesake = AllocatedClaim("replaced", {{}});
  namesake["metadata"]["uid"] = "another";
  node.Allocate(namesake);

  Must(node.Start());
  REQUIRE(Eventually([&] { return node.StoredLedger().size() <= 2; }));
  CHECK(node.CpusOfClaim("alive").size() == 1);
  CHECK(node.CpusOfClaim("still-running").size() == 1);

  node.RemoveContainer("still-running");
  CHECK(node.clock.AdvanceUntil([&] { return node.StoredLedger().size() == 1; }));
  node.ExpectRulesHold();
}

TEST_CASE("The lock admits one daemon at a time") {
  const TempDir dir;
  const auto path = dir / "plugin/daemon.lock";
  {
    const UniqueFd first = Must(ledger::TryLock(path));
    CHECK(absl::IsAlreadyExists(ledger::TryLock(path).status()));
  }
  CHECK(ledger::TryLock(path).ok());
}

}  // namespace
}  // namespace dra_cpu::testing
