#include <poll.h>

#include <future>

#include "driver/enforce/host/tuning.h"

#include "tests/driver/host/host_tree.h"
#include "tests/support/listener.h"
#include "tests/test_node/test_node.h"

namespace dra_cpu::testing {

SCENARIO("A quiet claim is steered before Prepare answers, and avoids a managed interrupt") {
  TestNode node(kTwoSockets, {.whole_cores = GENERATE(false, true), .tuning = {.enabled = true}});
  const std::filesystem::path& root = node.paths().host_root;
  WriteTunables(root);
  const auto affinity = [&] { return ReadText(root / "proc/irq/30/smp_affinity_list"); };
  CHECK(Eventually([&] {
    return IsTrueAt(node.Device("cpudevnuma001"), "attributes", "dra.cpu/quiet", "bool");
  }));

  node.Allocate(
      AllocatedClaim("radio", {{"cpudevnuma001", 2}},
                     {{"quiet", true}, {"governor", "performance"}, {"idleLatencyMicros", "0"}}));
  Must(node.Prepare("radio").status());
  CHECK(affinity() == "0-5,8-15\n");
  CHECK(ReadText(root / "sys/devices/system/cpu/cpu7/cpufreq/scaling_governor") == "performance\n");
  const model::Grant grant = node.StoredLedger().begin()->second->grants[0];
  CHECK(grant.options.tuning == model::Tuning{true, 0, "performance", ""});
  CHECK(grant.holding.cores == allocator::Cores::kWhole);
  CHECK_FALSE(grant.holding.movable);

  node.StartHolder("radio");
  CHECK(Eventually([&] {
    node.clock.Advance(std::chrono::seconds(10));
    return Dump(At(node.StatusData("radio"), "notTuned")).find("tuning.kernelThreads=true") !=
           std::string::npos;
  }));
  CHECK_THAT(Dump(node.Warnings()), Catch::Contains("only with cgroup v2"));

  WHEN("it ends") {
    node.Finish("radio");
    CHECK(Eventually([&] { return affinity() == "0-15\n"; }));
  }
  WHEN("the daemon loses its rights, and the node is released") {
    node.settings.config.tuning = {};
    Must(node.Start());
    CHECK(Eventually([&] {
      return Dump(node.Warnings()).find("may no longer keep up or undo") != std::string::npos;
    }));
    node.Stop();
    Disk disk;
    Must(host::UndoTuning({disk, node.paths()}, node.machine));
    CHECK(affinity() == "0-15\n");
    CHECK(ReadText(root / "sys/devices/system/cpu/cpu7/cpufreq/scaling_governor") == "powersave\n");
  }
}

TEST_CASE("A D-Bus socket that accepts and says nothing costs neither liveness nor the claim") {
  TestNode node(kTwoSockets, {.tuning = {.enabled = true}});
  const std::filesystem::path& root = node.paths().host_root;
  WriteTunables(root);
  WriteText(root / "sys/devices/system/cpu/possible", "0-15");
  WriteText(root / "sys/fs/cgroup/cgroup.controllers", "cpuset");
  create_directories(root / "sys/fs/cgroup/system.slice");
  create_directories(root / "run/dbus");
  const UniqueFd bus = ListenAt(root / "run/dbus/system_bus_socket", 8);

  node.Allocate(AllocatedClaim("radio", {{"cpudevnuma001", 2}}, {{"quiet", true}}));
  auto prepared = std::async(std::launch::async, [&] { return node.Prepare("radio"); });
  pollfd connected{bus.get(), POLLIN};
  REQUIRE(poll(&connected, 1, 30'000) == 1);
  REQUIRE(Eventually([&] {
    node.watchdog_clock.Advance(Watchdog::kHungAfter);
    return !node.watchdog.Progress("changing the host's settings").ok();
  }));
  CHECK(
      Eventually([&] { return node.watchdog.Liveness().ok() && !node.watchdog.Progress().ok(); }));
  Must(prepared.get().status());
  CHECK(Eventually([&] {
    return Dump(At(node.StatusData("radio"), "notTuned")).find("cannot reach systemd") !=
           std::string::npos;
  }));
}

TEST_CASE("A node refuses tuning that it cannot do, and holds nothing for it") {
  const bool enabled = GENERATE(false, true);
  TestNode node(kTwoSockets, {.tuning = {.enabled = enabled}});
  node.Allocate(AllocatedClaim("radio", {{"cpudevnuma001", 2}}, {{"governor", "performance"}}));
  CHECK_THAT(ErrorOf(node.Prepare("radio")),
             Catch::Contains(enabled ? "needs a cpufreq driver" : "tuning.enabled=true"));
  CHECK(node.Status().snapshot->ledger.empty());
}

}  // namespace dra_cpu::testing
