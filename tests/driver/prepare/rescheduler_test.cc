#include "absl/time/time.h"
#include "driver/prepare/allocation.h"
#include "tests/test_node/test_node.h"

namespace dra_cpu::testing {
namespace {

// A node whose NUMA node 1 is full.
class FullNode : public TestNode {
 public:
  FullNode() : TestNode(kTwoSockets, {}, Boot::kLater) {
    settings.reschedule = true;
    Must(Start());
    Launch("holder", {{"cpudevnuma001", 4}});
  }

  static std::string PathOfPod(const std::string& claim) {
    return "/api/v1/namespaces/default/pods/" + PodRef(claim).name;
  }

  // Makes the claim's pod at `second`, for a ReplicaSet.
  void MakePod(const std::string& claim, const std::string& controller, int second) {
    const model::ObjectRef ref = PodRef(claim);
    Json pod = {{"status", {{"phase", "Pending"}}}};
    pod["metadata"] = {{"namespace", ref.name_space},
                       {"name", ref.name},
                       {"uid", ref.uid},
                       {"creationTimestamp", TimeAt(second)}};
    if (!controller.empty()) {
      pod["metadata"]["ownerReferences"].push_back({{"apiVersion", "apps/v1"},
                                                    {"kind", "ReplicaSet"},
                                                    {"uid", controller},
                                                    {"controller", true}});
    }
    api.Put(PathOfPod(claim), pod);
    api.SetDeletionTime(TimeAt(second + 1));
  }

  // That pod is scheduled onto the full NUMA node, unless `device` is another.
  void Refuse(const std::string& claim, const std::string& controller, int second,
              const std::string& device = "cpudevnuma001", const Json& cpu_config = {}) {
    MakePod(claim, controller, second);
    Allocate(AllocatedClaim(claim, {{device}}, cpu_config));
    REQUIRE_FALSE(Prepare(claim).ok());
  }

  bool IsDeleted(const std::string& claim) const {
    return api.Count("DELETE " + PathOfPod(claim)) > 0;
  }

  // The nodes of a cluster see each other's Events.
  void ShareEventsWith(FullNode& other) const {
    for (const Json& event : api.Objects("/events")) {
      other.api.Put("/api/v1/namespaces/default/events/" + TextAt(event, "involvedObject", "name"),
                    event);
    }
  }

  // Whether the pod goes once `seconds` more have passed.
  bool IsDeletedAfter(const std::string& claim, int seconds) {
    clock.Advance(std::chrono::seconds(seconds));
    if (!Eventually([&] { return IsDeleted(claim); }, std::chrono::seconds(3))) return false;
    ExpectEvent(claim, "CPUsDoubleBooked");
    return true;
  }

 private:
  static std::string TimeAt(int second) {
    return absl::FormatTime("%FT%TZ", absl::FromUnixSeconds(1'800'000'000 + second),
                            absl::UTCTimeZone());
  }
};

TEST_CASE("Pods for which there is no room are marked and deleted, all in one round") {
  FullNode node;
  for (const char* claim : {"a", "b", "c", "d"}) node.Refuse(claim, "deployment", 0);
  for (const char* claim : {"a", "b", "c", "d"}) {
    CHECK(Eventually([&] { return node.IsDeleted(claim); }));
    CHECK(node.api.Count("PATCH " + FullNode::PathOfPod(claim) + "/status") == 1);
  }
  node.ExpectEvent("a", "CPUsDoubleBooked");

  // Kubernetes clears the condition once it is two minutes old.
  absl::Time marked;
  REQUIRE(
      absl::ParseTime(absl::RFC3339_sec,
                      TextAt(node.api.LastPatch()["status"]["conditions"][0], "lastTransitionTime"),
                      &marked, nullptr));
  CHECK(absl::FromChrono(node.clock.WallTime()) - marked < absl::Minutes(2));
}

TEST_CASE("Each replacement that is refused too waits longer, and other controllers do not") {
  FullNode node;
  node.Refuse("first", "looping", 0);
  REQUIRE(node.IsDeletedAfter("first", 1));
  node.Refuse("second", "looping", 10);
  REQUIRE(node.IsDeletedAfter("second", 5));
  node.Refuse("third", "looping", 20);
  REQUIRE(node.IsDeletedAfter("third", 30));
  node.Refuse("fourth", "looping", 60);
  node.Refuse("bystander", "another", 60);
  CHECK(node.IsDeletedAfter("bystander", 100));
  CHECK_FALSE(node.IsDeleted("fourth"));
  CHECK(node.IsDeletedAfter("fourth", 80));
}

TEST_CASE("A controller whose replacements ran does not wait longer the next time") {
  FullNode node;
  for (const int second : {0, 600, 1200, 1800, 2400}) {
    const std::string claim = "at-" + std::to_string(second);
    node.Refuse(claim, "job", second);
    REQUIRE(node.IsDeletedAfter(claim, 1));
  }
}

TEST_CASE("A pod that the scheduler would send to any full node again is replaced slowly") {
  FullNode node;
  const Json taken = {{"cpuset", "4"}};
  node.Refuse("first", "looping", 0, "cpudevmachine", taken);
  node.Refuse("witness", "another", 0);
  REQUIRE(node.IsDeletedAfter("witness", 100));
  CHECK_FALSE(node.IsDeleted("first"));
  REQUIRE(node.IsDeletedAfter("first", 80));

  FullNode next;
  node.ShareEventsWith(next);
  next.Refuse("later", "looping", 600, "cpudevmachine", taken);
  next.Refuse("witness2", "another", 600);
  REQUIRE(next.IsDeletedAfter("witness2", 800));
  CHECK_FALSE(next.IsDeleted("later"));
  CHECK(next.IsDeletedAfter("later", 100));
}

TEST_CASE("A replacement waits as long on another node as it would on the first") {
  std::array<FullNode, 3> nodes;
  nodes[0].Refuse("first", "looping", 0);
  REQUIRE(nodes[0].IsDeletedAfter("first", 1));
  nodes[0].ShareEventsWith(nodes[1]);
  nodes[1].Refuse("second", "looping", 10);
  REQUIRE(nodes[1].IsDeletedAfter("second", 5));
  nodes[1].ShareEventsWith(nodes[2]);
  nodes[2].Refuse("third", "looping", 20);
  nodes[2].Refuse("witness", "another", 20);
  REQUIRE(nodes[2].IsDeletedAfter("witness", 10));
  CHECK_FALSE(nodes[2].IsDeleted("third"));
  CHECK(nodes[2].IsDeletedAfter("third", 20));
}

TEST_CASE("A pod whose own claims are in each other's way is not sent round the cluster") {
  FullNode node;
  node.MakePod("twice", "looping", 0);
  Json first = AllocatedClaim("its-other", {{"cpudevsocket001", 8}});
  first["status"]["reservedFor"] = AllocatedClaim("twice", {})["status"]["reservedFor"];
  node.Allocate(first);
  Must(node.Prepare("its-other"));
  node.Allocate(AllocatedClaim("twice", {{"cpudevnuma002"}}));
  REQUIRE_FALSE(node.Prepare("twice").ok());
  node.Refuse("witness", "another", 0);
  REQUIRE(node.IsDeletedAfter("witness", 100));
  CHECK_FALSE(node.IsDeleted("twice"));
}

TEST_CASE(
    "A grant whose claim is no longer allocated gives way, and its container goes to the pool") {
  FullNode node;
  if (GENERATE(false, true)) {
    node.DeleteClaim("holder");
  } else {
    Json deallocated = AllocatedClaim("holder", {});
    deallocated.erase("status");
    node.Allocate(deallocated);
  }
  CHECK(node.Launch("waiting", {{"cpudevnuma001", 4}}) == Cpus("4-7"));
  CHECK(node.runtime.CpusOf("holder") == Cpus("0-3,8-15"));
}

TEST_CASE("A pod stays while it cannot be told whether the claims in its way have ended") {
  FullNode node;
  node.api.Forbid("GET " + api::PathOf(ClaimRef("holder")));
  node.Refuse("unsure", "one", 0);
  node.api.Forbid("");
  node.Refuse("witness", "two", 0);
  REQUIRE(node.IsDeletedAfter("witness", 3600));
  CHECK_FALSE(node.IsDeleted("unsure"));
}

TEST_CASE("Only a refusal that one device's capacity explains is acted on at once") {
  FullNode node;
  const auto prepare = [&](const std::string& name, const std::vector<Result>& results,
                           const Json& memory = Json::object()) {
    node.MakePod(name, name, 0);
    Json claim = AllocatedClaim(name, results);
    claim["status"]["allocation"]["devices"]["results"][0]["consumedCapacity"].update(memory);
    node.Allocate(claim);
    return node.Prepare(name).ok();
  };
  const Json most = {{"dra.cpu/memory", "10Gi"}};
  REQUIRE(prepare("large", {{"cpudevnuma000"}}, most));
  REQUIRE(prepare("wide", {{"cpudevsocket001", 4}}));
  REQUIRE_FALSE(prepare("each-fits", {{"cpudevnuma002", 4, "a"}, {"cpudevnuma003", 4, "b"}}));
  REQUIRE_FALSE(prepare("memory", {{"cpudevnuma000"}}, most));
  CHECK(node.IsDeletedAfter("memory", 1));
  CHECK_FALSE(node.IsDeleted("each-fits"));
}

TEST_CASE("A pod is replaced even if the daemon's watch has not shown it") {
  FullNode node;
  node.api.MuteWatches(true);
  node.Refuse("late", "deployment", 0);
  CHECK(node.IsDeletedAfter("late", 1));
}

TEST_CASE("A pod stays if nothing would replace it, or if waiting cannot help its claim") {
  FullNode node;
  node.Refuse("bare", "", 0);
  node.Refuse("invalid", "one", 0, "cpudev003");
  node.Refuse("witness", "two", 0);
  REQUIRE(node.IsDeletedAfter("witness", 3600));
  CHECK_FALSE(node.IsDeleted("bare"));
  CHECK_FALSE(node.IsDeleted("invalid"));
}

}  // namespace
}  // namespace dra_cpu::testing
