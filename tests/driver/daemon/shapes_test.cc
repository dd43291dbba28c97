#include "tests/test_node/test_node.h"

namespace dra_cpu::testing {
namespace {

using Catch::Contains;

// Asks `device` for a CPU and `amounts`.
PrepareResult PrepareWithMemory(TestNode& node, const std::string& name, const Json& amounts,
                                const std::vector<Result>& results = {{"cpudevnuma001"}}) {
  Json claim = AllocatedClaim(name, results);
  claim["status"]["allocation"]["devices"]["results"][0]["consumedCapacity"].merge_patch(amounts);
  node.Allocate(claim);
  return node.Prepare(name);
}

std::string Published(const TestNode& node, const char* capacity) {
  return TextAt(node.Device("cpudevnuma001"), "capacity", capacity, "value");
}

// Rewrites NUMA node 1, and waits until the daemon has seen its huge pages.
void Resize(TestNode& node, uint64_t mib, uint64_t pages, const std::string& published) {
  Machine machine = node.machine;
  machine.numa_nodes[1].memory_bytes = mib << 20;
  machine.numa_nodes[1].huge_pages = {{uint64_t{1} << 30, pages}};
  WriteSysfs(machine, node.paths().host_root);
  REQUIRE(node.clock.AdvanceUntil(
      [&] { return Published(node, "dra.cpu/hugepages1Gi") == published; }));
}

TEST_CASE("Prepare checks a NUMA node's memory again, and binds the container to it") {
  TestNode node(kTwoSockets, {.reserved_memory = int64_t{2} << 30});
  Must(PrepareWithMemory(node, "first", {{"dra.cpu/memory", "10Gi"}}));
  node.StartHolder("first");
  CHECK(node.runtime.Inspect("first").mems == "1");

  Must(node.Start());
  CHECK_THAT(ErrorOf(PrepareWithMemory(node, "second", {{"dra.cpu/memory", "5Gi"}})),
             Contains("other claims leave 4Gi of memory") && Contains("waiting can help"));
  CHECK_THAT(ErrorOf(PrepareWithMemory(node, "huge", {{"dra.cpu/hugepages2Mi", "4Mi"}})),
             Contains("it has 14Gi of memory; request less, or add 4Mi of hugepages2Mi") &&
                 Contains("waiting will not help"));
  CHECK_THAT(
      ErrorOf(PrepareWithMemory(node, "wide", {{"dra.cpu/memory", "1Gi"}}, {{"cpudevsocket001"}})),
      Contains("use class numa.dra.cpu"));
  node.Finish("first");
  CHECK(node.Prepare("second").ok());
}

TEST_CASE("Another driver's memory device keeps the say over cpuset.mems") {
  TestNode node;
  node.Launch("a", {{"cpudevnuma001"}, {"memory-0", nullptr, "memory", "dra.memory"}},
              {{"memory", "local"}});
  CHECK(node.runtime.Inspect("a").mems == "");
}

TEST_CASE("Capacity follows huge pages, and not a small drift in a node's size") {
  TestNode node;
  Resize(node, 16384, 4, "4Gi");
  CHECK(Published(node, "dra.cpu/memory") == "12Gi");
  Resize(node, 16380, 2, "2Gi");
  CHECK(Published(node, "dra.cpu/memory") == "14Gi");

  INFO("what the scheduler promised before a restart still fits");
  Must(node.Start());
  Must(PrepareWithMemory(node, "all",
                         {{"dra.cpu/memory", "14Gi"}, {"dra.cpu/hugepages1Gi", "2Gi"}}));
  CHECK(node.Warnings().empty());

  Resize(node, 16380, 1, "1Gi");
  node.ExpectEvent("all", "now lacks 1Gi of hugepages1Gi");
  CHECK(node.Warnings().size() == 1);
}

TEST_CASE("With threads: one, everything in the container names one thread of each core") {
  TestNode node;
  node.StartContainer({.id = "plain"});
  CHECK(node.Launch("a", {{"cpudevnuma001", 4}}, {{"threads", "one"}}) == Cpus("4,6"));
  CHECK(node.runtime.CpusOf("plain") == Cpus("0-3,8-15"));
  CHECK(node.CdiEnv("dra.cpu/cpus=uid-a_cpus").at("DRA_CPUSET") == "4,6");
  const ContainerView view = node.runtime.Inspect("a");
  CHECK(view.env.at("DRA_CPUSET_uid-a") == "4,6");
  CHECK(view.env.at("DRA_CPU_MASK") == "0x0050");
  CHECK(view.env.at("DRA_DPDK_LCORES") == "0@4,1@6");
  CHECK(
      Eventually([&] { return ReadText(node.paths().live_files_dir() / "a/cpuset") == "4,6\n"; }));
  CHECK(Eventually([&] { return TextAt(node.StatusData("a"), "idleSiblings") == "5,7"; }));
  node.ExpectRulesHold();
}

TEST_CASE("A claim of whole cores is told when a core gains a thread, and gets it once idle") {
  TestNode node;
  node.SetOffline({5, 7});
  Must(node.Start());
  REQUIRE(node.Launch("a", {{"cpudevnuma001", 2}}, {{"cores", "whole"}}) == Cpus("4,6"));
  node.SetOffline({});
  node.ExpectEvent("a", "no longer the whole cores that it asked for");
  node.RemoveContainer("a");
  CHECK(node.clock.AdvanceUntil([&] { return node.CpusOfClaim("a") == Cpus("4-5"); }));
}

TEST_CASE("A result may spell its capacities without the driver's domain") {
  TestNode node;
  Must(PrepareWithMemory(node, "short", {{"cpu", "2"}, {"memory", "1Gi"}},
                         {{"cpudevnuma001", nullptr}}));
  CHECK(node.CpusOfClaim("short").size() == 2);
  CHECK(node.StoredLedger().begin()->second->grants[0].memory.ToString() == "1Gi of memory");
}

}  // namespace
}  // namespace dra_cpu::testing
