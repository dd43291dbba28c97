#include "tests/driver/enforce/pinned_node.h"

namespace dra_cpu::testing {

SCENARIO("A claim's CPUs are out of the pool from Prepare to Unprepare") {
  PinnedNode node({.named_events = GENERATE(false, true)});
  node.Run({.id = "plain"});
  CHECK(node.runtime.CpusOf("plain") == Cpus("0-7"));

  node.Prepare(ClaimOf("db", "4-5"));
  CHECK(node.runtime.CpusOf("plain") == Cpus("0-3,6-7"));  // Before the holder is created.
  node.Run(HolderOf("db", "holder"));
  CHECK(node.runtime.CpusOf("holder") == Cpus("4-5"));
  node.runtime.Remove("holder");
  CHECK(node.Describe().pool == Cpus("0-3,6-7"));

  node.Unprepare("db");
  CHECK(node.Reaches("plain", "0-7"));
}

SCENARIO("A holder that restarts again and again rewrites no other container") {
  PinnedNode node({.cri = GENERATE(true, false)});
  node.Prepare(ClaimOf("db", "4-5"));
  for (int number = 0; number < 100; ++number) node.Run({.id = std::to_string(number)});
  for (int restart = 0; restart < 20; ++restart) {
    const std::string id = "holder-" + std::to_string(restart);
    node.Run(HolderOf("db", id));
    REQUIRE(node.runtime.CpusOf(id) == Cpus("4-5"));
    node.runtime.Stop(id);
    node.clock.Advance(enforce::Loop::kPeriod);
    node.Describe();
    REQUIRE(node.runtime.CpusOf("0") == Cpus("0-3,6-7"));
  }
  int updates = 0;
  for (int number = 0; number < 100; ++number)
    updates += node.runtime.Inspect(std::to_string(number)).updates;
  CHECK(updates == 0);
}

SCENARIO("The pool has no reserved or isolated CPU, and is never empty") {
  PinnedNode node({.config = {.reserved_cpus = {0}}});
  Machine machine = MakeMachine(node.setup.shape);
  machine.isolated = Cpus("6-7");
  node.SetMachine(machine);
  node.Run({.id = "before"});
  CHECK(node.runtime.CpusOf("before") == Cpus("1-5"));

  node.Prepare(ClaimOf("all", GENERATE("2-7", "1-7")));
  node.Run({.id = "after"});
  CHECK(node.runtime.CpusOf("before") == Cpus("1"));
  CHECK(node.runtime.CpusOf("after") == Cpus("1"));
}

SCENARIO("Containers hold the requests that they name, alone or together") {
  PinnedNode node;
  node.Prepare(ClaimOf("db", {GrantOf("2", "init"), GrantOf("4-5", "app/large")}));
  node.Run({.id = "init", .env = {TokenVariable("db", "init")}});
  CHECK(node.runtime.Inspect("init").env["DRA_CPUSET_db"] == "2");
  for (const char* id : {"app", "sidecar"}) {
    node.Run({.id = id, .env = {TokenVariable("db", "app")}});
    CHECK(node.runtime.CpusOf(id) == Cpus("4-5"));
    CHECK(node.runtime.Inspect(id).env["DRA_CPUSET_db"] == "4-5");
  }
  CHECK(node.Errors().empty());
}

SCENARIO("Moved containers are re-pinned before the newcomer starts") {
  PinnedNode node({.cri = GENERATE(true, false), .cgroups = GENERATE(AnyCgroupAccess())});
  node.Prepare(ClaimOf("wide", "2-3"));
  node.Run(HolderOf("wide", "moved"));
  node.Run({.id = "plain"});

  node.Prepare(ClaimOf("wide", "6-7"));
  node.Prepare(ClaimOf("narrow", "1-3"));
  Must(node.runtime.Create(HolderOf("narrow", "newcomer")));
  CHECK(node.runtime.CpusOf("moved") == Cpus("6-7"));
  CHECK(node.runtime.CpusOf("plain") == Cpus("0,4-5"));
  CHECK(node.runtime.CpusOf("newcomer") == Cpus("1-3"));
}

SCENARIO("A claim may come after its container, and go before it") {
  PinnedNode node;
  node.Run(HolderOf("db", "holder"));
  CHECK(node.runtime.CpusOf("holder") == Cpus("0-7"));
  node.Prepare(ClaimOf("db", "4-5"));
  CHECK(node.Reaches("holder", "4-5"));
  node.Unprepare("db");
  node.Prepare(ClaimOf("other", "4"));
  CHECK(node.Reaches("holder", "0-3,5-7"));
}

SCENARIO("A pod gains nothing by setting the driver's variables") {
  PinnedNode node;
  model::Claim claim = ClaimOf("db", {GrantOf("4-5"), GrantOf("6", "tokenless")});
  claim.grants[1].token = "";
  claim.pods = {{.uid = "pod-uid"}};
  node.Prepare(claim);
  const FakeContainer forger = GENERATE(
      FakeContainer{.id = "forger", .env = {"DRA_CPUSET=4-5", "DRA_CPUSET_db=4-5", "\xff\xfe"}},
      FakeContainer{.id = "forger", .env = {"DRA_CPU_TOKEN_dbcpus=guess", "DRA_CPU_TOKEN_="}},
      FakeContainer{.id = "forger", .env = {"OTHER=secret-db-cpus"}},
      FakeContainer{.id = "forger", .pod = {.name_space = "other"}, .env = {TokenVariable("db")}});
  node.Run(forger);
  node.RestartDriver();
  CHECK(node.runtime.CpusOf("forger") == Cpus("0-3,7"));
  CHECK(node.runtime.Inspect("forger").mounts.empty());
  node.runtime.Stop("forger");
  CHECK(node.Describe().pool == Cpus("0-3,7"));
}

SCENARIO("Containers pinned by dra-driver-cpu stay as they are") {
  PinnedNode node;
  node.StopDriver();
  node.Run({.id = "old", .env = {"DRA_CPUSET_db=4-5"}, .request_millis = 3000});
  node.runtime.Resize("old", 3000, 0, Cpus("4-5"));
  node.Run({.id = "forger", .pod = {.uid = "another"}, .env = {"DRA_CPUSET_db=4-5"}});
  model::Claim claim = ClaimOf("db", "4-5");
  claim.adopted = true;
  claim.pods = {{.uid = "pod-uid"}};
  node.Prepare(claim);

  node.StartDriver();
  CHECK(node.Stores("forger", "0-3,6-7"));
  CHECK(node.runtime.Inspect("old").updates == 0);

  node.runtime.Remove("old");
  node.Run({.id = "restarted", .env = {"DRA_CPUSET_db=0-7"}, .request_millis = 2000});
  CHECK(node.runtime.CpusOf("restarted") == Cpus("4-5"));
}

SCENARIO("Offline CPUs leave every cpuset, and return") {
  PinnedNode node;
  node.Prepare(ClaimOf("db", "4-5"));
  node.Run(HolderOf("db", "holder"));
  node.Run({.id = "plain"});

  node.SetOffline({5, 7});
  CHECK(node.Reaches("holder", "4"));
  CHECK(node.Reaches("plain", "0-3,6"));
  node.SetOffline({4, 5});
  CHECK(node.Reaches("holder", "0-3,6-7"));
  node.SetOffline({});
  CHECK(node.Reaches("holder", "4-5"));
  CHECK(node.Reaches("plain", "0-3,6-7"));
}

SCENARIO("A CPU that cgroup v1 dropped is restored, however soon it comes back") {
  PinnedNode node({.cgroups = GENERATE(AnyCgroupAccess())});
  node.Run({.id = "plain"});
  node.runtime.SetCgroupCpus("plain", Cpus("0-6"));
  node.SetOffline({7});
  node.SetOffline({});
  CHECK(node.Reaches("plain", "0-7"));
}

SCENARIO("Local memory follows the claim, and nothing else narrows memory") {
  PinnedNode node;
  model::Claim local = ClaimOf("local", "4-5");
  local.grants[0].options.local_memory = true;
  node.Prepare(local);
  node.Prepare(ClaimOf("any", "6"));
  node.Run(HolderOf("local", "local"));
  node.Run(HolderOf("any", "any"));
  CHECK(node.runtime.Inspect("local").mems == "1");
  CHECK(node.runtime.Inspect("any").mems.empty());

  WHEN("its node has no memory") {
    Machine machine = MakeMachine(node.setup.shape);
    machine.numa_nodes[1].kind = NodeKind::kCpuOnly;
    machine.numa_nodes[1].memory_bytes = 0;
    node.SetMachine(machine);
    CHECK(Eventually([&] { return node.runtime.Inspect("local").mems == "0"; }));
  }
  WHEN("the claim goes while the driver is away") {
    node.StopDriver();
    node.Unprepare("local");
    node.StartDriver();
    CHECK(node.clock.AdvanceUntil([&] { return node.runtime.Inspect("local").mems == "0-1"; }));
  }
}

SCENARIO("The report lists live containers with their claims") {
  PinnedNode node;
  node.Prepare(ClaimOf("db", "4-5"));
  node.Run(HolderOf("db", "a", 2500));
  Must(node.runtime.Create({.id = "b"}));
  node.Run({.id = "c"});
  node.runtime.Stop("c");

  const status::NodeStatus report = node.Describe();
  CHECK(report.runtime == "fake v1");
  CHECK(report.containers_unknown.empty());
  REQUIRE(report.containers.size() == 2);
  const status::ContainerStatus& holder = report.containers[1];
  CHECK(holder.pod.ToString() == "default/pod");
  CHECK(holder.running);
  CHECK(holder.claim_uids == std::vector<std::string>{"db"});
  CHECK(holder.mixed);
  CHECK(holder.actual == Cpus("0-7"));
  CHECK_FALSE(report.containers[0].running);
  CHECK(report.containers[0].wanted == report.pool);
}

}  // namespace dra_cpu::testing
