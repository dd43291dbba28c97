#include "tests/test_node/test_node.h"

namespace dra_cpu::testing {
namespace {

using Fault = FaultyDisk::Fault;

// Runs `step` once for each of its file operations, with a fault at that operation. Whatever
// happens, the ledger shows all of the step or none of it, and the kubelet's retry completes it.
void FailEachOperation(const std::function<void(TestNode&)>& arrange,
                       const std::function<absl::Status(TestNode&)>& step, int least_operations) {
  const Fault fault = GENERATE(Fault::kOnce, Fault::kFull, Fault::kCrash);
  int operation = 0;
  for (bool struck = true; struck; ++operation) {
    CAPTURE(fault, operation);
    TestNode node;
    arrange(node);
    const std::string before = ReadText(node.paths().ledger());

    node.disk.Arm(fault, operation);
    const absl::Status status = step(node);
    struck = node.disk.struck();
    CHECK(status.ok() == (ReadText(node.paths().ledger()) != before));
    if (!status.ok()) CHECK_THAT(ErrorOf(status), Catch::Contains("free space"));

    if (fault == Fault::kCrash) node.Stop();
    node.disk.Heal();
    if (fault == Fault::kCrash) Must(node.Start());
    node.ExpectRulesHold();
    Must(step(node));
    node.ExpectRulesHold();
  }
  CHECK(operation > least_operations);
}

absl::Status PrepareNewcomer(TestNode& node) { return node.Prepare("newcomer").status(); }

TEST_CASE("Prepare survives a fault at each file operation") {
  FailEachOperation(
      [](TestNode& node) {
        node.Launch("resident", {{"cpudevnuma001", 2}});
        node.Allocate(AllocatedClaim("newcomer", {{"cpudevnuma001", 2}}));
      },
      PrepareNewcomer, 5);
}

TEST_CASE("A chain of moves survives a fault at each file operation") {
  FailEachOperation(
      [](TestNode& node) {
        REQUIRE(node.Launch("socket", {{"cpudevsocket001", 3}}) == Cpus("12-14"));
        REQUIRE(node.Launch("machine", {{"cpudevmachine", 4}}) == Cpus("8-11"));
        node.Allocate(AllocatedClaim("newcomer", {{"cpudevnuma003", 4}}));
      },
      PrepareNewcomer, 11);
}

TEST_CASE("Unprepare survives a fault at each file operation") {
  FailEachOperation(
      [](TestNode& node) {
        node.Launch("resident", {{}});
        node.Launch("leaver", {{}});
        node.RemoveContainer("leaver");
      },
      [](TestNode& node) { return node.Unprepare("leaver"); }, 4);
}

TEST_CASE("A ledger rebuilt from specs that missed a move gives no CPU two owners") {
  TestNode node;
  node.Launch("socket", {{"cpudevsocket001", 4}});
  node.Allocate(AllocatedClaim("newcomer", {{"cpudevnuma003", 4}}));
  node.disk.Arm(Fault::kCrash, 5);  // Just after the commit.
  Must(node.Prepare("newcomer"));
  node.Stop();
  node.disk.Heal();
  REQUIRE(node.CdiEnv("dra.cpu/cpus=uid-socket_cpus").at("DRA_CPUSET") == "12-15");
  WriteText(node.paths().ledger(), "");

  Must(node.Start());
  node.ExpectRulesHold();
  CHECK(node.CpusOfClaim("newcomer") == Cpus("12-15"));
  CHECK(node.runtime.CpusOf("socket") == Cpus("8-11"));
}

TEST_CASE("After a power cut that tears the ledger, the kubelet's Prepare starts afresh") {
  TestNode node;
  node.disk.SkipSyncs();
  node.Launch("a", {{.cpus = 2}});
  node.disk.Arm(Fault::kCrash, 0);
  REQUIRE_FALSE(node.disk.Remove(node.dir / "the-moment-of-the-cut").ok());
  node.Stop();
  node.disk.CutPower();
  node.disk.Heal();
  node.RemoveContainer("a");
  remove_all(node.paths().cdi_dir);

  Must(node.Start());
  CHECK(exists(node.paths().plugin_dir() / "ledger.json.damaged-1"));
  Must(node.Prepare("a"));
  node.StartHolder("a");
  CHECK(node.runtime.CpusOf("a").size() == 2);
  node.ExpectRulesHold();
}

TEST_CASE("A commit reaches the device soon after Prepare has answered") {
  TestNode node;
  node.Launch("a", {{}});
  CHECK(Eventually([&] { return node.disk.IsSynced(node.paths().ledger()); }));
}

TEST_CASE("A daemon that restarts on a full disk still pins containers") {
  TestNode node;
  const CpuSet held = node.Launch("a", {{.cpus = 2}});
  node.Stop();
  node.StartContainer({.id = "plain"});
  node.disk.Arm(Fault::kFull, 0);
  Must(node.Start());
  node.ExpectRulesHold();
  CHECK(node.runtime.CpusOf("plain") == node.machine.online - held);
}

}  // namespace
}  // namespace dra_cpu::testing
