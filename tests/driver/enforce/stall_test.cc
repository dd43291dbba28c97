#include <future>

#include "driver/api/pod_reader.h"
#include "driver/base/status.h"
#include "driver/enforce/release.h"
#include "driver/runtime/nri/one_off_updates.h"
#include "tests/driver/enforce/pinned_node.h"

namespace dra_cpu::testing {
namespace {

// What shows a stop, if anything does.
enum class Sign { kNone, kDeleted, kKillingEvent, kPodGone, kOnlySidecarLeft };

// Starts the container "slow", and then a graceful stop that may take a day.
void BeginLongStop(PinnedNode& node, Sign sign) {
  constexpr int kDay = 86400;
  const model::WallTime now = node.clock.WallTime();
  Json pod = R"({"metadata": {"namespace": "default", "name": "slow", "uid": "slow-uid"},
                 "spec": {"restartPolicy": "OnFailure", "containers": [{"name": "job"}],
                          "initContainers": [{"name": "slow", "restartPolicy": "Always"}]}})"_json;
  const std::string path = "/api/v1/namespaces/default/pods/slow";
  const auto publish = [&] {
    node.api.Put(path, pod);
    node.SetPod(api::ReadPod(pod));
  };
  publish();
  node.Run({.id = "slow",
            .pod = {.name = "slow", .uid = "slow-uid"},
            .annotations = {{"io.kubernetes.pod.terminationGracePeriod", std::to_string(kDay)}}});
  node.runtime.BeginStop("slow");

  if (sign == Sign::kDeleted) {
    pod["metadata"]["deletionTimestamp"] = Timestamp(now + std::chrono::seconds(kDay));
    pod["metadata"]["deletionGracePeriodSeconds"] = kDay;
  } else if (sign == Sign::kOnlySidecarLeft) {
    pod["status"]["containerStatuses"] =
        R"([{"name": "job", "state": {"terminated": {"exitCode": 0}}}])"_json;
  } else if (sign == Sign::kKillingEvent) {
    node.api.Put(
        "/api/v1/namespaces/default/events/kill",
        {{"reason", "Killing"},
         {"source", {{"host", "node"}}},
         {"lastTimestamp", Timestamp(now)},
         {"involvedObject", {{"uid", "slow-uid"}, {"fieldPath", "spec.initContainers{slow}"}}}});
  }
  publish();
  if (sign != Sign::kPodGone) return;
  node.api.Erase(path);
  node.RemovePod("slow-uid");
}

std::future<absl::Status> RunInBackground(PinnedNode& node, const std::string& id) {
  return std::async(std::launch::async, [&node, id] { return node.runtime.Run({.id = id}); });
}

}  // namespace

SCENARIO("Updates that travel through NRI stall the node behind a graceful stop") {
  PinnedNode node({.cri = false, .locks = Locks::kCriO});
  BeginLongStop(node, Sign::kNone);
  std::future<absl::Status> cause;
  WHEN("a second registration carries them") {
    cause = std::async(std::launch::async, [&] {
      return nri::SendOneOffUpdates(node.paths.nri_socket,
                                    [](const auto&) { return std::vector<plan::Update>(); });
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
  BeginLongStop(node, GENERATE(Sign::kNone, Sign::kDeleted));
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
  BeginLongStop(node, Sign::kDeleted);
  node.Prepare(ClaimOf("db", "4-5"));
  node.Run(HolderOf("db", "holder"));
  CHECK(node.runtime.CpusOf("slow") == Cpus("0-3,6-7"));
  CHECK(node.runtime.stalls() == 0);
}

SCENARIO("A daemon that starts during a graceful stop pins by polling, and registers afterwards") {
  PinnedNode node({.locks = Locks::kCriO});  // They include containerd's.
  node.Prepare(ClaimOf("db", "4-5"));
  BeginLongStop(
      node, GENERATE(Sign::kDeleted, Sign::kKillingEvent, Sign::kPodGone, Sign::kOnlySidecarLeft));
  node.StopDriver();
  node.StartDriverWithoutWaiting();

  node.Run({.id = "probe"});
  node.Run({.id = "holder", .env = {TokenVariable("db")}, .limit_millis = 2000});
  CHECK(node.Reaches("probe", "0-3,6-7"));
  CHECK(node.Stores("holder", "4-5"));
  CHECK(node.runtime.Inspect("holder").limit_millis == 0);
  CHECK(Eventually([&] {
    return Message(node.NriStatus()).find("waits for pod default/slow") != std::string::npos;
  }));

  WHEN("the container ends") {
    node.runtime.Stop("slow");
    CHECK(node.clock.AdvanceUntil([&] { return node.NriStatus().ok(); }));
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

SCENARIO(
    "A daemon that loses its connection during a liveness kill waits before it registers again") {
  PinnedNode node;
  BeginLongStop(node, Sign::kKillingEvent);
  node.connections().nri().Reconnect();
  CHECK(Eventually([&] {
    return Message(node.NriStatus()).find("waits for pod default/slow") != std::string::npos;
  }));
  node.runtime.Stop("slow");
  CHECK(node.clock.AdvanceUntil([&] { return node.NriStatus().ok(); }));
  CHECK(node.runtime.stalls() == 0);
}

SCENARIO("No update goes to a pod that is ending, even where its cgroup cannot be written") {
  PinnedNode node({.cgroups = GENERATE(AnyCgroupAccess())});
  node.Run({.id = "plain"});
  BeginLongStop(node, GENERATE(Sign::kDeleted, Sign::kPodGone, Sign::kOnlySidecarLeft));
  node.Prepare(ClaimOf("db", "4-5"));
  CHECK(node.Stores("plain", "0-3,6-7"));
  node.Unprepare("db");
  CHECK(node.Stores("plain", "0-7"));
  CHECK(node.runtime.Inspect("slow").updates == 0);
}

SCENARIO("A claim that ends and comes back on the same CPUs costs the others no update") {
  PinnedNode node;
  node.Prepare(ClaimOf("db", "4-5"));
  node.Run({.id = "plain"});
  node.Unprepare("db");
  REQUIRE(node.Reaches("plain", "0-7"));
  node.clock.Advance(std::chrono::seconds(10));
  node.Describe();
  node.Prepare(ClaimOf("next", "4-5"));
  node.clock.Advance(std::chrono::minutes(1));
  node.Describe();
  CHECK(node.runtime.Inspect("plain").updates == 0);
}

SCENARIO("An update that hangs is reported until its container has ended") {
  PinnedNode node({.locks = Locks::kCriO});
  BeginLongStop(node, Sign::kNone);
  node.Prepare(ClaimOf("db", "4-5"));
  const auto hang = [&] { return node.Last().conditions.hung_update; };
  REQUIRE(node.clock.AdvanceUntil([&] { return !hang().empty(); }));
  CHECK_THAT(hang(), Catch::Contains("default/slow/slow"));
  node.runtime.Stop("slow");
  CHECK(Eventually([&] { return hang().empty(); }));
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
  BeginLongStop(node, Sign::kNone);
  node.StopDriver();
  Must(Must(enforce::ReleaseNode(node.paths, MakeMachine(node.setup.shape))).error);
  CHECK(node.runtime.CpusOf("slow") == Cpus("0-7"));
  CHECK(node.runtime.CpusOf("holder") == Cpus("0-7"));
  CHECK(node.LiveFile("holder", "cpuset") == "\n");
  CHECK(node.runtime.stalls() == 0);
}

}  // namespace dra_cpu::testing
