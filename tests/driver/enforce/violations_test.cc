#include <sched.h>

#include <future>

#include "driver/enforce/affinity.h"
#include "tests/driver/enforce/pinned_node.h"
#include "tests/support/skip.h"

namespace dra_cpu::testing {
namespace {

using Catch::Contains;
using Catch::StartsWith;

// The pod "db" as its spec has it, with the claim of that name reserved for it.
model::Claim ReserveForPod(PinnedNode& node, const std::vector<model::ClaimUse>& uses) {
  model::Claim claim = ClaimOf("db", "4-5");
  claim.pods = {{"default", "pod", "pod-uid"}};
  node.SetPod({.ref = claim.pods[0], .containers = {{"app", {2000, uses}}}});
  return claim;
}

}  // namespace

SCENARIO("An intruder that cannot be moved is named to the holder, with the cause") {
  PinnedNode node({.cgroups = CgroupAccess::kReadOnly});
  node.Run({.id = "stuck", .pod = {.name = "other"}});
  node.runtime.FailUpdates("stuck", 1'000'000);
  node.Prepare(ClaimOf("db", "4-5"));
  node.Run(HolderOf("db", "holder"));
  CHECK_THAT(node.AwaitViolation(),
             StartsWith("CPUsNotExclusive: container holder shares CPUs 4-5 with container "
                        "default/other/stuck: "));
  CHECK(node.clock.AdvanceUntil([&] {
    return node.AwaitViolation().find("fails its update: runc failed") != std::string::npos;
  }));

  node.runtime.FailUpdates("stuck", 0);
  CHECK(node.clock.AdvanceUntil([&] { return node.Last().With(model::Severity::kError).empty(); }));
}

SCENARIO("A holder that is not on its CPUs is told the true cause") {
  const bool cri = GENERATE(true, false);
  PinnedNode node({.cri = cri, .cgroups = CgroupAccess::kReadOnly});
  node.Prepare(ClaimOf("db", "4"));
  node.Run(HolderOf("db", "holder"));
  node.runtime.HangCriUpdates(true);
  std::string cause = cri ? "has not answered its update" : "no runtime answers CRI";
  if (GENERATE(false, true)) {
    WriteText(node.paths.host_root / "sys/fs/cgroup/kubepods/pod-uid/cpuset.cpus.effective",
              "0-4\n");
    cause = "its pod's cgroup lacks CPUs 5";
  }
  node.PrepareWithoutWaiting(ClaimOf("db", "5"));
  CHECK_THAT(node.AwaitViolation(),
             StartsWith("CPUsNotPinned: container holder runs on CPUs 4 instead of 5: ") &&
                 Contains(cause));
}

SCENARIO("A cpuset that something keeps rewriting is a violation, though each repair works") {
  PinnedNode node;
  node.Prepare(ClaimOf("db", "4-5"));
  node.Run(HolderOf("db", "holder"));
  node.Run({.id = "plain"});
  node.Describe();
  REQUIRE(Eventually([&] {
    node.runtime.SetCgroupCpus("plain", Cpus("0-7"));
    return !node.Errors().empty();
  }));
  CHECK_THAT(node.AwaitViolation(), StartsWith("CPUsNotExclusive") && Contains("keeps writing"));
  CHECK(node.clock.AdvanceUntil([&] { return node.Last().With(model::Severity::kError).empty(); }));
}

SCENARIO("A cgroup that cannot be read does not count as verified") {
  PinnedNode node({.cgroups = CgroupAccess::kHidden});
  node.Prepare(ClaimOf("db", "4-5"));
  node.Run(HolderOf("db", "holder"));
  CHECK_THAT(node.AwaitViolation(),
             Contains("is not known to run on CPUs 4-5") && Contains("--host-root"));
  CHECK(node.Describe().containers.at(0).actual.empty());
}

SCENARIO("A pod whose claim never reaches a container is told why") {
  PinnedNode node;
  WHEN("the runtime ignores CDI") {
    node.Prepare(ReserveForPod(node, {{"db", GENERATE("", "cpus")}}));
    node.Run({.id = "app"});
    CHECK_THAT(node.AwaitViolation(), StartsWith("CPUsNotPinned") && Contains("enable_cdi"));
    CHECK(node.Describe().containers.at(0).claim_uids == std::vector<std::string>{"db"});
  }
  WHEN("the pod has joined the claim after it was prepared") {
    model::Claim claim = ReserveForPod(node, {{"db", ""}});
    claim.pods = {{"default", "earlier", "earlier-uid"}};
    node.Prepare(claim);
    node.Run({.id = "app"});
    CHECK_THAT(node.AwaitViolation(), StartsWith("CPUsNotPinned") && Contains("enable_cdi"));
  }
  WHEN("no container names it") {
    node.Prepare(ReserveForPod(node, {}));
    CHECK_THAT(node.AwaitViolation(), Contains("no container names claim db"));
  }
  WHEN("it does reach the container, or the container names another request") {
    const bool holds = GENERATE(true, false);
    node.Prepare(ReserveForPod(node, {{"db", holds ? "cpus" : "gpu"}}));
    node.Run(holds ? HolderOf("db", "app") : FakeContainer{.id = "app"});
    CHECK(node.Errors().empty());
  }
}

SCENARIO("A holder is told when it loses its claim or its CPUs, or the pool has no others") {
  PinnedNode node({.config = {.reserved_cpus = {0}}});
  node.Prepare(ClaimOf("db", "4-5"));
  node.Run(HolderOf("db", "holder"));
  node.Run({.id = "plain"});
  WHEN("the claim goes") {
    node.Unprepare("db");
    CHECK_THAT(node.AwaitViolation(), Contains("has lost its claim's CPUs"));
  }
  WHEN("its CPUs go") {
    node.SetOffline({4, 5});
    CHECK_THAT(node.AwaitViolation(), Contains("its CPUs are offline"));
  }
  WHEN("it covers the floor") {
    node.Prepare(ClaimOf("db", "1-7"));
    CHECK_THAT(node.AwaitViolation(),
               Contains("shares CPUs 1 ") && Contains("no other CPU is left"));
  }
}

TEST_CASE("An affinity of the main thread that is narrower than its cpuset is noticed") {
  const auto with_affinity = [](const cpu_set_t& mask) {
    sched_setaffinity(0, sizeof mask, &mask);
    return std::async(std::launch::async, enforce::InheritedAffinity).get();
  };
  cpu_set_t mask;
  std::memset(&mask, 0xFF, sizeof mask);
  CHECK(with_affinity(mask).empty());
  REQUIRE(sched_getaffinity(0, sizeof mask, &mask) == 0);
  if (CPU_COUNT(&mask) < 2) SKIP("it takes two CPUs");
  const int cpu = sched_getcpu();
  CPU_ZERO(&mask);
  CPU_SET(cpu, &mask);
  CHECK(with_affinity(mask) == CpuSet{cpu});
  std::memset(&mask, 0xFF, sizeof mask);
  CHECK(with_affinity(mask).empty());
}

}  // namespace dra_cpu::testing
