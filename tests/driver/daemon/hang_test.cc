#include <atomic>
#include <future>

#include "driver/prepare/allocation.h"
#include "driver/publish/probes.h"
#include "tests/test_node/test_node.h"

namespace dra_cpu::testing {
namespace {

TEST_CASE("A hung ledger write costs readiness but no restart, and holds up no container") {
  TestNode node;
  publish::Probes probes(*node.feed, node.metrics, node.watchdog);
  probes.SetServing();
  const publish::HttpServer::Pages pages = probes.pages();
  const CpuSet held = node.Launch("old", {{}});
  REQUIRE(Eventually([&] { return pages.at("/readyz")().status == 200; }));

  node.disk.Hang("ledger.json");
  node.Allocate(AllocatedClaim("a", {{}}));
  node.Allocate(AllocatedClaim("b", {{}}));
  auto hung =
      std::async(std::launch::async, [&] { return node.kubelet().Prepare({ClaimRef("a")}); });
  REQUIRE(Eventually([&] { return node.disk.waiting() == 1; }));
  node.watchdog_clock.Advance(Watchdog::kHungAfter);
  CHECK_THAT(pages.at("/readyz")().text, Catch::Contains("state: writing the ledger"));
  CHECK_THAT(pages.at("/metrics")().text, Catch::Contains("dra_cpu_ready 0\n"));
  CHECK(Eventually([&] { return pages.at("/healthz")().status == 200; }));
  CHECK_THAT(ErrorOf(node.Prepare("b")),
             Catch::Contains("has hung") && Catch::Contains("can help"));

  node.StartContainer({.id = "plain"});
  node.runtime.SetCgroupCpus("plain", node.machine.online);
  CHECK(node.clock.AdvanceUntil([&] { return !node.runtime.CpusOf("plain").Intersects(held); }));

  node.disk.Resume();
  CHECK(hung.get().begin()->second.ok());
  CHECK(Eventually(
      [&] { return pages.at("/healthz")().status == 200 && pages.at("/readyz")().status == 200; }));
}

TEST_CASE("An outage of the API server, the runtime or the kubelet fails no liveness probe") {
  TestNode node;
  const publish::Probes probes(*node.feed, node.metrics, node.watchdog);
  node.Launch("a", {{}});
  node.api.Hang(true);
  node.runtime.Shutdown();
  node.kubelet().NotifyRegistration("refused");
  for (int i = 0; i < 5; ++i) {
    node.clock.Advance(std::chrono::minutes(5));
    node.watchdog_clock.Advance(std::chrono::minutes(5));
    CHECK(Eventually([&] { return probes.pages().at("/healthz")().status == 200; }));
  }
}

TEST_CASE("Unprepare waits for a Prepare of the same claim, and a cancelled one commits nothing") {
  TestNode node;
  prepare::Handler& handler = node.daemon().handler();
  node.Allocate(AllocatedClaim("a", {{}}));
  std::atomic<bool> cancelled = false;
  const auto prepare = [&] {
    return handler.Prepare(ClaimRef("a"), {node.clock.Now(), [&] { return cancelled.load(); }});
  };
  std::future<prepare::Handler::Prepared> prepared;
  SECTION("while it reads the claim") {
    node.api.Hang(true);
    prepared = std::async(std::launch::async, prepare);
    REQUIRE(Eventually([&] { return node.api.Count("GET " + api::PathOf(ClaimRef("a"))) == 1; }));
  }
  SECTION("while it writes the ledger") {
    node.disk.Hang("ledger.json");
    prepared = std::async(std::launch::async, prepare);
    REQUIRE(Eventually([&] { return node.disk.waiting() == 1; }));
  }
  cancelled = GENERATE(false, true);
  auto unprepared = std::async(
      std::launch::async, [&] { return handler.Unprepare(ClaimRef("a"), {node.clock.Now()}); });
  CHECK(unprepared.wait_for(std::chrono::milliseconds(100)) == std::future_status::timeout);

  node.api.Hang(false);
  node.disk.Resume();
  CHECK(prepared.get().ok() == !cancelled);
  Must(unprepared.get());
  CHECK(node.StoredLedger().empty());
  CHECK(node.CdiEnv("dra.cpu/cpus=uid-a_cpus").empty());
  CHECK_THAT(node.Scrape(), Catch::Contains(cancelled ? "claim_allocated_cpus_count 0"
                                                      : "claim_allocated_cpus_count 1"));
}

}  // namespace
}  // namespace dra_cpu::testing
