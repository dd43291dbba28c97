#include <future>

#include "driver/enforce/release.h"
#include "driver/nri/one_off_updates.h"
#include "tests/driver/enforce/pinned_node.h"

namespace dra_cpu::testing {
namespace {

// Starts the container "slow", and then its long graceful stop. With `deleted` its pod shows that,
// as it does not when a liveness probe is the cause.
void BeginLongStop(PinnedNode& node, bool deleted) {
  node.Run({.id = "slow", .pod = {.name = "slow", .uid = "slow-uid"}});
  node.runtime.BeginStop("slow");
  if (!deleted) return;
  node.SetPod({.ref = {"default", "slow", "slow-uid"},
               .grace_ends = node.clock.WallTime() + std::chrono::hours(24),
               .grace = std::chrono::hours(24)});
}

std::future<absl::Status> RunInBackground(PinnedNode& node, const std::string& id) {
  return std::async(std::launch::async, [&node, id] { return node.runtime.Run({.id = id}); });
}

}  // namespace

SCENARIO("Updates that travel through NRI stall the node behind a graceful stop") {
  PinnedNode node({.cri = false, .locks = Locks::kCriO});
  BeginLongStop(node, /*deleted=*/false);
  std::future<absl::Status> cause;
  WHEN("a second registration carries them") {
    cause = std::async(std::launch::async, [&] {
      return nri::SendOneOffUpdates(node.paths.nri_socket,
                                    [](const auto&) { return std::vector<pinning::Update>(); });
    });
  }
  WHEN("a reply names the container that is stopping") {
    node.Prepare(ClaimOf("db", "4-5"));
    cause = RunInBackground(node, "first");
  }
  CHECK(Eventually([&] { return node.runtime.stalls() == 1; }));
  std::future<absl::Status> probe = RunInBackground(node, "probe");
  CHECK(probe.wait_for(std::chrono::milliseconds(200)) == std::future_status::timeout);
  node.runtime.Stop("slow");
  Must(probe.get());
  Must(cause.get());
}

SCENARIO("A claim's whole life stalls nothing, even behind a stop that the driver cannot see") {
  PinnedNode node({.locks = GENERATE(Locks::kContainerd, Locks::kCriO)});
  node.Run({.id = "plain"});
  BeginLongStop(node, /*deleted=*/GENERATE(false, true));
  node.Prepare(ClaimOf("db", "4-5"));
  CHECK(node.runtime.CpusOf("slow") == Cpus("0-3,6-7"));
  CHECK(node.Stores("plain", "0-3,6-7"));
  node.Run(HolderOf("db", "holder"));
  node.Run({.id = "probe"});
  node.runtime.Remove("holder");
  node.Unprepare("db");
  CHECK(node.Reaches("probe", "0-7"));
  CHECK(node.runtime.stalls() == 0);
}

SCENARIO("With no CRI socket, a reply leaves out the containers of a deleted pod") {
  PinnedNode node({.cri = false, .locks = Locks::kCriO});
  BeginLongStop(node, /*deleted=*/true);
  node.Prepare(ClaimOf("db", "4-5"));
  node.Run(HolderOf("db", "holder"));
  CHECK(node.runtime.CpusOf("slow") == Cpus("0-3,6-7"));
  CHECK(node.runtime.stalls() == 0);
}

SCENARIO("A daemon that starts during a graceful stop pins by polling, and registers afterwards") {
  PinnedNode node({.locks = GENERATE(Locks::kContainerd, Locks::kCriO)});
  node.Prepare(ClaimOf("db", "4-5"));
  BeginLongStop(node, /*deleted=*/true);
  node.StopDriver();
  node.StartDriverWithoutWaiting();

  node.Run({.id = "probe"});
  node.Run({.id = "holder", .env = {TokenVariable("db")}, .limit_millis = 2000});
  CHECK(node.Reaches("probe", "0-3,6-7"));
  CHECK(node.Stores("holder", "4-5"));
  CHECK(node.runtime.Inspect("holder").limit_millis == 0);
  CHECK_THAT(
      ErrorOf(node.pinner().plugin().AwaitConnection(node.clock.Now() + std::chrono::seconds(1))),
      Catch::Contains("waits for pod default/slow"));

  WHEN("the container ends") {
    node.runtime.Stop("slow");
    CHECK(node.clock.AdvanceUntil([&] { return node.pinner().plugin().status().ok(); }));
    CHECK(node.runtime.stalls() == 0);
  }
  WHEN("it outlasts its grace period, which the kubelet may give a second time") {
    node.clock.Advance(std::chrono::hours(47));
    CHECK_FALSE(Eventually([&] { return node.runtime.stalls() > 0; }, std::chrono::seconds(1)));
    node.clock.Advance(std::chrono::hours(1));
    CHECK(Eventually([&] { return node.runtime.stalls() == 1; }));
    node.runtime.Stop("slow");
  }
}

SCENARIO("A runtime that does not run the driver's own pod is not taken for the kubelet's") {
  PinnedNode node;
  node.Run({.id = "other", .pod = {.uid = "other-uid"}});
  cri::Client client(node.paths.cri_socket, "own-uid");
  CHECK_THAT(ErrorOf(client.List({})), Catch::Contains("a runtime other than the kubelet's"));
  client.Update({"unknown", {.cpus = {0}}}, {}).IgnoreError();
  CHECK_THAT(ErrorOf(client.reachable()), Catch::Contains("set the chart's criSocket"));

  node.Run({.id = "driver", .pod = {.uid = "own-uid"}});
  CHECK(Must(client.List({})).size() == 2);
  CHECK(client.reachable().ok());
}

SCENARIO("`release` stalls nothing") {
  PinnedNode node;
  node.Prepare(ClaimOf("db", "4-5"));
  node.Run(HolderOf("db", "holder"));
  REQUIRE(Eventually([&] { return node.LiveFile("holder", "cpuset") == "4-5\n"; }));
  BeginLongStop(node, /*deleted=*/false);
  node.StopDriver();
  Must(Must(enforce::ReleaseNode(node.paths, MakeMachine(node.setup.shape))).error);
  CHECK(node.runtime.CpusOf("slow") == Cpus("0-7"));
  CHECK(node.runtime.CpusOf("holder") == Cpus("0-7"));
  CHECK(node.LiveFile("holder", "cpuset") == "\n");
  CHECK(node.runtime.stalls() == 0);
}

}  // namespace dra_cpu::testing
