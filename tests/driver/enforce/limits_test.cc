// A CPU limit is lifted only while a cpuset does its work.
#include "driver/enforce/release.h"
#include "tests/driver/enforce/pinned_node.h"

namespace dra_cpu::testing {
namespace {

// The claim "db" holds CPUs 4-5, for a pod with these containers.
class LimitedNode : public PinnedNode {
 public:
  using Specs = std::map<std::string, model::PodContainer>;

  static model::PodContainer Naming(const std::string& claim, int64_t limit_millis = 200) {
    return {.request_millis = limit_millis, .claims = {{claim}}, .limit_millis = limit_millis};
  }

  LimitedNode(Specs specs, int64_t limit_millis, NodeSetup node_setup = {})
      : PinnedNode(std::move(node_setup)),
        pod{.ref = {"default", "pod", "pod-uid"},
            .containers = std::move(specs),
            .limit_millis = limit_millis} {
    SetPod(pod);
    Prepare(ClaimOf("db", "4-5"));
  }

  FakeContainer ContainerOf(const std::string& name) const {
    FakeContainer container{.id = name, .pod = {.limit_millis = pod.limit_millis}};
    if (!pod.containers.contains(name)) return container;
    const model::PodContainer& spec = pod.containers.at(name);
    container.limit_millis = spec.limit_millis;
    if (!spec.claims.empty() && spec.claims[0].claim == "db") container.env = {TokenVariable("db")};
    return container;
  }
  void Start(const std::string& name) { Run(ContainerOf(name)); }

  bool PodQuotaBecomes(const std::string& quota) {
    return clock.AdvanceUntil([&] { return PodCgroup("pod-uid", "cpu.max") == quota; });
  }
  bool LimitBecomes(const std::string& id, int64_t millis) {
    return clock.AdvanceUntil([&] { return runtime.Inspect(id).limit_millis == millis; });
  }
  auto ThrottleWarnings() { return std::ranges::count(Advice(), "pod: CPULimitThrottles"); }

  const model::Pod pod;
};

SCENARIO("A holder that comes to run on shared CPUs is under its limits again") {
  LimitedNode node({{"app", LimitedNode::Naming("db")}}, 200);
  node.Start("app");
  REQUIRE(node.PodQuotaBecomes("max"));
  REQUIRE(node.runtime.Inspect("app").limit_millis == 0);
  if (GENERATE(false, true)) node.RestartDriver();

  WHEN("it loses its grant") { node.Unprepare("db"); }
  WHEN("it loses its grant while no pod can be read") {
    node.StopDriver();
    node.RemovePod("pod-uid");
    node.Unprepare("db");
    node.StartDriver();
  }
  WHEN("its CPUs go offline") { node.SetOffline(Cpus("4-5")); }
  WHEN("the node is released") {
    node.StopDriver();
    const enforce::Release release =
        Must(enforce::ReleaseNode(node.paths, MakeMachine(node.setup.shape)));
    Must(release.error);
    CHECK(release.containers.at(0).limit_restored);
  }
  CHECK(node.LimitBecomes("app", 200));
  CHECK(node.PodQuotaBecomes("20000"));
}

SCENARIO("A holder with no note of its limits gets those of its pod's spec back") {
  LimitedNode node({{"app", LimitedNode::Naming("db")}}, 200);
  node.StopDriver();
  node.Start("app");
  node.StartDriver();
  REQUIRE(node.LimitBecomes("app", 0));
  REQUIRE(node.PodQuotaBecomes("max"));
  node.StopDriver();
  const model::Pods pods = {{"pod-uid", std::make_shared<const model::Pod>(node.pod)}};
  Must(Must(enforce::ReleaseNode(node.paths, MakeMachine(node.setup.shape), pods)).error);
  CHECK(node.runtime.Inspect("app").limit_millis == 200);
  CHECK(node.PodCgroup("pod-uid", "cpu.max") == "20000");
}

SCENARIO("A pod has its limit for as long as a debug container is in it") {
  LimitedNode node({{"app", LimitedNode::Naming("db")}}, 200);
  node.Start("app");
  REQUIRE(node.PodQuotaBecomes("max"));
  CHECK(node.ThrottleWarnings() == 0);
  node.Start("debugger");
  CHECK(node.PodQuotaBecomes("20000"));
  CHECK(Eventually([&] { return node.ThrottleWarnings() == 1; }));
  node.runtime.Stop("debugger");
  CHECK(node.PodQuotaBecomes("max"));
}

SCENARIO("A pod whose holder cannot be kept on its CPUs is under its limit") {
  LimitedNode node({{"app", LimitedNode::Naming("db")}}, 200, {.cgroups = CgroupAccess::kReadOnly});
  node.Start("app");
  REQUIRE(node.PodQuotaBecomes("max"));
  node.runtime.FailUpdates("app", 1'000'000);
  node.runtime.SetCgroupCpus("app", Cpus("0-7"));
  CHECK(node.PodQuotaBecomes("20000"));
}

SCENARIO("A pod's limit stays if a neighbour is on shared CPUs, and its holder is told") {
  const model::PodContainer neighbour =
      GENERATE(model::PodContainer{.limit_millis = 200}, LimitedNode::Naming("gpu"));
  const bool holder_is_init = GENERATE(false, true);
  LimitedNode::Specs specs = {{"holder", LimitedNode::Naming("db")}, {"neighbour", neighbour}};
  specs["holder"].runs_first = holder_is_init;
  LimitedNode node(specs, 200 + neighbour.limit_millis);
  node.Start("holder");
  CHECK(Eventually([&] { return node.ThrottleWarnings() == 1; }));
  CHECK(node.PodCgroup("pod-uid", "cpu.max") == std::to_string(node.pod.limit_millis * 100));
}

SCENARIO("A pod's limit is lifted beside a mixed container, or rises by its rounding") {
  const bool has_sidecar = GENERATE(false, true);
  LimitedNode::Specs specs = {{"app", LimitedNode::Naming("db", 2500)}};
  if (has_sidecar) specs["sidecar"] = {.limit_millis = 200};
  LimitedNode node(specs, has_sidecar ? 2700 : 2500);
  for (const auto& [name, spec] : specs) node.Start(name);
  CHECK(node.PodQuotaBecomes(has_sidecar ? "320000" : "max"));
  CHECK(node.ThrottleWarnings() == 0);

  node.StopDriver();
  Must(Must(enforce::ReleaseNode(node.paths, MakeMachine(node.setup.shape))).error);
  CHECK(node.runtime.Inspect("app").limit_millis == 2500);
  CHECK(node.PodCgroup("pod-uid", "cpu.max") == std::to_string(node.pod.limit_millis * 100));
}

SCENARIO("A mixed pod's quota that systemd puts back is lifted again before the next full check") {
  LimitedNode node({{"app", LimitedNode::Naming("db", 2500)}}, 2500);
  node.Start("app");
  REQUIRE(node.PodQuotaBecomes("max"));
  node.Describe();
  node.clock.Stop();
  WriteText(node.paths.host_root / "sys/fs/cgroup/kubepods/pod-uid/cpu.max", "250000 100000\n");
  node.clock.Advance(std::chrono::milliseconds(500));
  CHECK(Eventually([&] { return node.PodCgroup("pod-uid", "cpu.max") == "max"; }));
}

SCENARIO("Under a pod-level limit, a mixed container gets only what the others leave") {
  PinnedNode node;
  node.SetPod(
      {.ref = {"default", "pod", "pod-uid"},
       .containers = {{"big", {.claims = {{"big"}}, .limit_millis = 4500}},
                      {"app", {.request_millis = 1500, .claims = {{"db"}}, .limit_millis = 4500}}},
       .limit_millis = 4500,
       .has_own_resources = true});
  node.Prepare(ClaimOf("big", "1-3"));
  node.Prepare(ClaimOf("db", "4"));
  node.Run({.id = "app", .env = {TokenVariable("db")}, .limit_millis = 4500});
  CHECK(node.runtime.CpusOf("app") == Cpus("0,4"));
}

SCENARIO("A pod's limit is lifted once its plain init container has ended") {
  LimitedNode node({{"init", {.runs_first = true, .limit_millis = 200}},
                    {"app", LimitedNode::Naming("db")},
                    {"sidecar", LimitedNode::Naming("db")}},
                   400);
  node.Start("init");
  node.Describe();
  CHECK(node.PodCgroup("pod-uid", "cpu.max") == "40000");
  node.runtime.Stop("init");
  node.Start("app");
  CHECK(node.PodQuotaBecomes("max"));
  CHECK(node.ThrottleWarnings() == 0);
}

SCENARIO("A holder whose pod cannot be read is told of a pod limit that can throttle it") {
  PinnedNode node;
  node.Prepare(ClaimOf("db", "4-5"));
  node.Prepare(ClaimOf("other", "6-7"));
  for (const auto& [name, pod_limit] : {std::pair("db", 2000), std::pair("other", 2500)}) {
    node.Run({.id = name,
              .pod = {.name = name, .uid = name, .limit_millis = pod_limit},
              .env = {TokenVariable(name)},
              .request_millis = 2000,
              .limit_millis = 2000});
  }
  CHECK(node.clock.AdvanceUntil([&] { return !node.Advice().empty(); }));
  CHECK(node.Advice() == std::vector<std::string>{"db: CPULimitThrottles"});
}

}  // namespace
}  // namespace dra_cpu::testing
