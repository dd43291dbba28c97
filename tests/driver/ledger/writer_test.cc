#include "driver/ledger/writer.h"

#include "driver/prepare/allocation.h"
#include "tests/support/test_clock.h"
#include "tests/test_node/test_node.h"

namespace dra_cpu::testing {
namespace {

// A writer with no daemon around it, on the machine kTwoSockets.
struct LoneKeeper {
  explicit LoneKeeper(const Config& config = {})
      : writer(disk, watchdog, {dir / "host", dir / "kubelet", dir / "cdi"}, config,
               [this](const ledger::Change&) { ++changes; }) {
    create_directories(dir / "cdi");
    create_directories(dir / "kubelet/plugins/dra.cpu");
    Must(writer.Open(machine, {}, {15}));
  }

  CpuSet Prepare(const std::string& name, const Result& result, const Json& cpu_config = {}) {
    const auto parsed =
        Must(prepare::ParseClaim(AllocatedClaim(name, {result}, cpu_config), kNodeName));
    return Must(writer.Prepare(parsed.allocation, nullptr))->cpus();
  }

  CpuSet CpusOf(const std::string& name) const {
    return writer.snapshot()->ledger.at(ClaimRef(name).uid)->cpus();
  }

  const TempDir dir;
  const Machine machine = MakeMachine(kTwoSockets);
  Disk disk;
  TestClock clock;
  Watchdog watchdog{clock};
  int changes = 0;
  ledger::Writer writer;
};

TEST_CASE("The writer follows the CPUs that pods may not use") {
  LoneKeeper node;
  CHECK(node.writer.snapshot()->layout->off_limits == CpuSet{15});
  REQUIRE(node.Prepare("a", {"cpudevsocket001", 3}) == Cpus("12-14"));
  Must(node.writer.SetMachine(node.machine, Cpus("12-15")));
  CHECK(node.CpusOf("a") == Cpus("8-10"));
  Must(node.writer.SetMachine(node.machine, {}));
  CHECK(node.Prepare("b", {"cpudevnuma003", 4}) == Cpus("12-15"));
}

SCENARIO("A stranded claim gets its count back once nothing runs on it") {
  LoneKeeper node;
  const Json whole = {{"cores", "whole"}};
  REQUIRE(node.Prepare("a", {"cpudevnuma001", 2}, whole) == Cpus("4-5"));
  Must(node.writer.SetMachine(node.machine, {5}));
  Must(node.writer.Checkpoint());
  REQUIRE(node.Prepare("a", {"cpudevnuma001", 2}, whole) == Cpus("4-5"));
  REQUIRE(node.writer.snapshot()->stranded.size() == 1);

  node.writer.SetIdleClaims({ClaimRef("a").uid});
  WHEN("the ledger is checkpointed") { Must(node.writer.Checkpoint()); }
  WHEN("the machine is set, unchanged") { Must(node.writer.SetMachine(node.machine, {5})); }
  WHEN("it is prepared again") {
    CHECK(node.Prepare("a", {"cpudevnuma001", 2}, whole) == Cpus("6-7"));
  }
  WHEN("it is prepared again, unread") {
    CHECK(Must(node.writer.PrepareAgain(ClaimRef("a").uid))->cpus() == Cpus("6-7"));
  }
  CHECK(node.CpusOf("a") == Cpus("6-7"));
  CHECK(node.writer.snapshot()->stranded.empty());
}

TEST_CASE("An idle claim stays stranded, quietly, if it named its CPUs or pinning is off") {
  const bool named = GENERATE(true, false);
  LoneKeeper node({.pinning = named ? Pinning::kNri : Pinning::kOff});
  REQUIRE(node.Prepare("a", {"cpudevnuma001", 2}, named ? Json{{"cpuset", "4-5"}} : Json()) ==
          Cpus("4-5"));
  node.writer.SetIdleClaims({ClaimRef("a").uid});
  Must(node.writer.SetMachine(node.machine, {5}));
  const int changes = node.changes;
  Must(node.writer.Checkpoint());
  CHECK(node.CpusOf("a") == Cpus("4-5"));
  CHECK(node.writer.snapshot()->stranded.size() == 1);
  CHECK(node.changes == changes);
}

}  // namespace
}  // namespace dra_cpu::testing
