#include "driver/base/names.h"
#include "driver/plan/creation.h"
#include "tests/driver/enforce/pinned_node.h"

namespace dra_cpu::testing {

using model::Sharing;

SCENARIO("A container is mixed if it requests more than it claims, unless its claim says") {
  const auto [request, sharing, cpus] = GENERATE(table<int, Sharing, std::string>({
      {0, Sharing::kAuto, "1-5"},
      {5000, Sharing::kAuto, "1-5"},
      {5009, Sharing::kAuto, "1-5"},
      {5010, Sharing::kAuto, "0-6"},
      {5500, Sharing::kAuto, "0-6"},
      {5500, Sharing::kNever, "1-5"},
      {5000, Sharing::kAlways, "0-6"},
  }));
  CAPTURE(request, sharing);
  PinnedNode node;
  model::Claim claim = ClaimOf("dpdk", "1-5");
  claim.grants[0].options.sharing = sharing;
  node.Prepare(claim);
  node.Prepare(ClaimOf("other", "7"));
  node.Run(HolderOf("dpdk", "holder", request));
  node.Run({.id = "plain"});
  CHECK(node.runtime.CpusOf("holder") == Cpus(cpus));
  CHECK(node.runtime.CpusOf("plain") == Cpus("0,6"));
}

SCENARIO("A container's request is taken from its pod, and not from its CPU shares") {
  const auto [own, of_pod, cpus, warning] = GENERATE(table<int, int, std::string, std::string>({
      {0, 1200, "4", ""},
      {0, 500, "4", "pod: CPURequestBelowClaim"},
      {1500, 2000, "0-7", ""},
  }));
  PinnedNode node;
  node.Prepare(ClaimOf("db", "4"));
  node.SetPod({.ref = {"default", "pod", "pod-uid"},
               .request_millis = of_pod,
               .containers = {{"app", {own}}}});
  node.Run(HolderOf("db", "app", 1200));
  CHECK(node.runtime.CpusOf("app") == Cpus(cpus));
  CHECK(node.Advice() == (warning.empty() ? std::vector<std::string>() : std::vector{warning}));
}

SCENARIO("A request that was guessed from CPU shares is corrected once the pod is known") {
  PinnedNode node;
  node.Prepare(ClaimOf("db", "4"));
  node.StopDriver();
  node.Run(HolderOf("db", "app", 1200));
  node.StartDriver();
  CHECK(node.Reaches("app", "0-7"));
  node.SetPod(
      {.ref = {"default", "pod", "pod-uid"}, .request_millis = 1200, .containers = {{"app", {}}}});
  CHECK(node.Reaches("app", "4"));
}

SCENARIO("Where the scheduler counts claimed CPUs, any request is for shared ones") {
  const auto [request, cpus] = GENERATE(table<int, std::string>({{0, "4"}, {500, "0-7"}}));
  PinnedNode node({.config = {.mixed_shared_set = MixedSharedSet::kPool,
                              .publish_node_allocatable_mapping = true}});
  node.Prepare(ClaimOf("db", "4"));
  node.Run(HolderOf("db", "app", request));
  CHECK(node.runtime.CpusOf("app") == Cpus(cpus));
  CHECK(node.Advice().empty());
}

SCENARIO("A mixed container follows the pool, or stays on the floor") {
  const bool floor = GENERATE(false, true);
  PinnedNode node(
      {.config = {.mixed_shared_set = floor ? MixedSharedSet::kFloor : MixedSharedSet::kPool}});
  node.Prepare(ClaimOf("dpdk", "4-5"));
  node.Run(HolderOf("dpdk", "mixed", 2500));
  node.Prepare(ClaimOf("other", "6-7"));
  node.Run(HolderOf("other", "other"));
  CHECK(node.runtime.CpusOf("mixed") == Cpus(floor ? "0,4-5" : "0-5"));
  CHECK(node.Stores("mixed", floor ? "0,4-5" : "0-5"));
  CHECK(node.runtime.Inspect("mixed").updates == (floor ? 0 : 1));
}

TEST_CASE("The shared set is the pool only on kernels that keep thread affinity") {
  const auto on_floor = [](MixedSharedSet set, const char* kernel) {
    return plan::PolicyOf({.mixed_shared_set = set}, kernel).mixed_on_floor;
  };
  for (const char* old : {"5.15.0-91-generic", "6.1.0-59-amd64", "4.18", "6-7", "", "odd"}) {
    CHECK(on_floor(MixedSharedSet::kAuto, old));
    CHECK_FALSE(on_floor(MixedSharedSet::kPool, old));
  }
  for (const char* recent : {"6.2.0-rc1", "6.12.9+", "7.0", "10.1.1"}) {
    CHECK_FALSE(on_floor(MixedSharedSet::kAuto, recent));
    CHECK(on_floor(MixedSharedSet::kFloor, recent));
  }
}

SCENARIO("Kind, cpuset and quota survive a resize and a restart of the driver") {
  PinnedNode node;
  node.Prepare(ClaimOf("a", "4-5"));
  node.Prepare(ClaimOf("b", "6-7"));
  node.Run({.id = "exclusive",
            .env = {TokenVariable("a"), "DRA_SHARED_CPUSET=0-7"},
            .request_millis = 2000,
            .limit_millis = 2000,
            .annotations = {{"dra.cpu/cpus", "mixed"}}});
  node.Run(
      {.id = "mixed", .env = {TokenVariable("b")}, .request_millis = 2500, .limit_millis = 3000});
  node.Run({.id = "plain", .limit_millis = 500});
  CHECK(node.runtime.Inspect("exclusive").limit_millis == 0);
  CHECK_FALSE(node.runtime.Inspect("exclusive").env.contains("DRA_SHARED_CPUSET"));
  CHECK(node.runtime.Inspect("mixed").limit_millis == 0);
  CHECK(node.runtime.CpusOf("mixed") == Cpus("0,6-7"));
  CHECK(node.runtime.Inspect("plain").limit_millis == 500);

  const bool driver_away = GENERATE(false, true);
  if (driver_away) node.StopDriver();
  node.runtime.Resize("exclusive", 3000, 3000);
  node.runtime.Resize("mixed", 2000, 3000, Cpus("0-7"));
  node.runtime.Resize("plain", 100, 700);
  const auto check = [&] {
    CHECK(node.runtime.CpusOf("exclusive") == Cpus("4-5"));
    CHECK(node.runtime.Inspect("exclusive").limit_millis == 0);
    CHECK(node.runtime.CpusOf("mixed") == Cpus("0,6-7"));
    CHECK(node.runtime.Inspect("mixed").limit_millis == 0);
    CHECK(node.runtime.Inspect("plain").limit_millis == 700);
    CHECK(node.runtime.Inspect("plain").updates == 0);
  };
  if (!driver_away) check();
  node.RestartDriver();
  CHECK(node.Stores("mixed", "0,6-7"));
  CHECK(Eventually([&] { return node.runtime.Inspect("exclusive").limit_millis == 0; }));
  check();
}

SCENARIO("A mixed container's limit becomes as many shared CPUs as its remainder needs") {
  const auto [limit, cpus] = GENERATE(table<int, std::string>(
      {{2010, "4-5,7"}, {3000, "4-5,7"}, {3001, "4-7"}, {5000, "0,4-7"}, {64'000, "0-7"}}));
  PinnedNode node;
  model::Claim claim = ClaimOf("dpdk", "4-5");
  claim.grants[0].shared_part = {10, Cpus("7")};
  node.Prepare(claim);
  node.Run({.id = "mixed",
            .env = {TokenVariable("dpdk")},
            .request_millis = 2010,
            .limit_millis = limit});
  CHECK(node.runtime.CpusOf("mixed") == Cpus(cpus));
  CHECK(node.runtime.Inspect("mixed").limit_millis == 0);
  node.RestartDriver();
  CHECK(node.runtime.CpusOf("mixed") == Cpus(cpus));
  CHECK(node.Advice().empty());
}

SCENARIO(
    "A mixed container keeps its quota if its limit leaves nothing, or it is older than this") {
  const bool older = GENERATE(false, true);
  PinnedNode node;
  model::Claim claim = ClaimOf("dpdk", "4-5");
  claim.grants[0].options.sharing = Sharing::kAlways;
  node.Prepare(claim);
  const int limit = older ? 2500 : 2000;
  if (older) node.StopDriver();
  node.Run({.id = "mixed",
            .env = {TokenVariable("dpdk")},
            .request_millis = limit,
            .limit_millis = limit,
            .annotations = {{"dra.cpu/cpus", "mixed"}}});
  node.RestartDriver();
  const model::Findings advice = node.Describe().With(model::Severity::kAdvice);
  REQUIRE(advice.size() == 1);
  CHECK_THAT(advice[0].fix, Catch::Contains(older ? "recreate the pod" : "raise the limit"));
  CHECK(node.runtime.CpusOf("mixed") == Cpus("0-7"));
  CHECK(node.runtime.Inspect("mixed").limit_millis == limit);
}

SCENARIO("A holder's variables come from the ledger") {
  PinnedNode node;
  node.Prepare(ClaimOf("a", "3"));
  node.Prepare(ClaimOf("b", "4-5"));
  const std::vector<std::string> env = {"DRA_CPUSET=0-7", "DRA_DPDK_LCORES=0@0", TokenVariable("a"),
                                        TokenVariable("b"), TokenVariable("b")};
  node.Run({.id = "exclusive", .env = env, .request_millis = 3000});
  auto variables = node.runtime.Inspect("exclusive").env;
  CHECK(variables["DRA_CPUSET"] == "3-5");
  CHECK(variables["DRA_CPUSET_a"] == "3");
  CHECK(variables["DRA_CPUSET_b"] == "4-5");
  CHECK(variables["DRA_CPU_MASK"] == "0x38");
  CHECK(variables["DRA_NUMA_NODES"] == "0-1");
  CHECK(variables["DRA_DPDK_LCORES"] == "0@3,1@4,2@5");
  CHECK_FALSE(variables.contains("DRA_SHARED_CPUSET"));

  node.Run({.id = "mixed", .env = env, .request_millis = 3500});
  variables = node.runtime.Inspect("mixed").env;
  CHECK(variables["DRA_CPUSET"] == "3-5");
  CHECK(variables["DRA_SHARED_CPUSET"] == "0-2,6-7");
  CHECK(variables["DRA_DPDK_LCORES"] == "0@(0-2,6-7),1@3,2@4,3@5");
}

TEST_CASE("Lcores count from 0 whatever the CPU ids") {
  CHECK(plan::LcoreMap({.exclusive = {128, 129, 767}}) == "0@128,1@129,2@767");
  CHECK(plan::LcoreMap({.exclusive = {300}, .shared = CpuSet{256}}) == "0@(256),1@300");
}

SCENARIO("A pod is warned once about a throttling limit or a low request") {
  const auto [request, limit, reason] = GENERATE(table<int, int, std::string>({
      {2000, 0, ""},
      {2500, 0, ""},
      {2500, 2500, ""},
      {2500, 9000, ""},
      {2000, 2000, ""},
      {1999, 0, "CPURequestBelowClaim"},
      {0, 0, "CPURequestBelowClaim"},
  }));
  CAPTURE(request, limit);
  PinnedNode node;
  node.Prepare(ClaimOf("db", "4-5"));
  node.Run({.id = "plain", .limit_millis = 100});
  node.Run({.id = "holder",
            .pod = {.name = "db", .uid = "db"},
            .env = {TokenVariable("db")},
            .request_millis = request,
            .limit_millis = limit});
  node.runtime.Resize("holder", request, limit);
  node.RestartDriver();
  CHECK(node.Advice() ==
        (reason.empty() ? std::vector<std::string>() : std::vector{"db: " + reason}));
}

SCENARIO("A request beyond what CPU shares can express is not taken for a low one") {
  PinnedNode node({.shape = {.cores_per_l3 = 384}});
  node.Prepare(ClaimOf("huge", "1-300"));
  node.Run(HolderOf("huge", "holder", 300'000));
  CHECK(node.runtime.CpusOf("holder") == Cpus("1-300"));
  CHECK(node.Advice().empty());
}

}  // namespace dra_cpu::testing
