#include "tests/driver/runtime/pinned_node.h"

namespace dra_cpu::testing {

SCENARIO("A claim's CPUs leave the pool while its containers live") {
  PinnedNode node({.nri_version = GENERATE("", "v0.12.0", "v0.12.1")});
  node.Run({.id = "plain"});
  CHECK(node.runtime.CpusOf("plain") == Cpus("0-7"));

  node.Prepare(ClaimOf("db", "4-5"));
  Must(node.runtime.Create(HolderOf("db", "holder")));
  CHECK(node.runtime.CpusOf("plain") == Cpus("0-3,6-7"));  // Before the holder starts.
  node.runtime.Start("holder");
  CHECK(node.runtime.CpusOf("holder") == Cpus("4-5"));

  node.runtime.Stop("holder");
  CHECK(node.runtime.CpusOf("plain") == Cpus("0-7"));

  node.Run(HolderOf("db", "restarted"));
  node.runtime.Remove("holder");  // Late, as the kubelet does.
  CHECK(node.runtime.CpusOf("restarted") == Cpus("4-5"));
  CHECK(node.runtime.CpusOf("plain") == Cpus("0-3,6-7"));
  CHECK(node.runtime.Inspect("plain").updates == 3);
  CHECK(node.runtime.Inspect("restarted").updates == 0);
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

SCENARIO("Containers that share a claim keep its CPUs until the last one stops") {
  PinnedNode node;
  node.Run({.id = "plain"});
  node.Prepare(ClaimOf("db", "4-5"));
  node.Run(HolderOf("db", "first"));
  node.Run(HolderOf("db", "second"));
  node.runtime.Stop("first");
  node.runtime.Remove("first");
  CHECK(node.runtime.CpusOf("second") == Cpus("4-5"));
  CHECK(node.runtime.CpusOf("plain") == Cpus("0-3,6-7"));
  node.runtime.Stop("second");
  CHECK(node.runtime.CpusOf("plain") == Cpus("0-7"));
}

SCENARIO("A request whose container has yet to start stays out of the pool") {
  PinnedNode node;
  node.Run({.id = "plain"});
  node.Prepare(ClaimOf("db", {GrantOf("2", "init"), GrantOf("4-5", "app/large")}));
  node.Run({.id = "init", .env = {TokenVariable("db", "init")}});
  CHECK(node.runtime.Inspect("init").env["DRA_CPUSET_db"] == "2");
  node.runtime.Stop("init");
  CHECK(node.runtime.CpusOf("plain") == Cpus("0-3,6-7"));

  node.Run({.id = "app", .env = {TokenVariable("db", "app")}});
  CHECK(node.runtime.CpusOf("app") == Cpus("4-5"));
  CHECK(node.runtime.Inspect("app").env["DRA_CPUSET_db"] == "4-5");
  CHECK(node.runtime.CpusOf("plain") == Cpus("0-1,3,6-7"));
  node.runtime.Stop("app");
  CHECK(node.runtime.CpusOf("plain") == Cpus("0-7"));
}

SCENARIO("Moved containers are re-pinned before the newcomer starts") {
  PinnedNode node;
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

SCENARIO("A claim with no container left stays in the pool when it moves, not when prepared anew") {
  PinnedNode node;
  node.Prepare(ClaimOf("db", "2"));
  node.Run(HolderOf("db", "done"));
  node.runtime.Stop("done");
  node.Prepare(ClaimOf("db", "3"));
  CHECK(node.plugin->Describe().pool == Cpus("0-7"));

  state::Claim anew = ClaimOf("db", "3");
  anew.grants[0].token = "another";
  node.Prepare(anew);
  CHECK(node.plugin->Describe().pool == Cpus("0-2,4-7"));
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
  state::Claim claim = ClaimOf("db", {GrantOf("4-5"), GrantOf("6", "tokenless")});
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
  CHECK(node.plugin->Describe().pool == Cpus("0-3,7"));
}

SCENARIO("Containers pinned by dra-driver-cpu stay as they are") {
  PinnedNode node;
  node.StopDriver();
  node.Run({.id = "old", .env = {"DRA_CPUSET_db=4-5"}, .request_millis = 3000});
  node.runtime.Resize("old", 3000, 0, Cpus("4-5"));
  node.Run({.id = "forger", .pod = {.uid = "another"}, .env = {"DRA_CPUSET_db=4-5"}});
  state::Claim claim = ClaimOf("db", "4-5");
  claim.adopted = true;
  claim.pods = {{.uid = "pod-uid"}};
  node.Prepare(claim);

  node.StartDriver();
  CHECK(node.runtime.Inspect("old").updates == 0);
  CHECK(node.runtime.CpusOf("forger") == Cpus("0-3,6-7"));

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
  PinnedNode node({.readable_cgroups = GENERATE(true, false)});
  node.Run({.id = "plain"});
  node.runtime.SetCgroupCpus("plain", Cpus("0-6"));
  node.SetOffline({7});
  node.SetOffline({});
  CHECK(node.Reaches("plain", "0-7"));
}

SCENARIO("Local memory follows the claim, and nothing else narrows memory") {
  PinnedNode node;
  state::Claim local = ClaimOf("local", "4-5");
  local.grants[0].local_memory = true;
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
    CHECK(node.runtime.Inspect("local").mems == "0-1");
  }
}

SCENARIO("The report lists live containers with their claims") {
  PinnedNode node;
  node.Prepare(ClaimOf("db", "4-5"));
  node.Run(HolderOf("db", "a", 2500));
  Must(node.runtime.Create({.id = "b"}));
  node.Run({.id = "c"});
  node.runtime.Stop("c");

  const runtime::Report report = node.plugin->Describe();
  CHECK(report.connected);
  CHECK(report.runtime == "fake v1");
  CHECK(report.error.empty());
  REQUIRE(report.containers.size() == 2);
  CHECK(report.containers[0].pod.ToString() == "default/pod");
  CHECK(report.containers[0].cgroups_path == "/kubepods/a");
  CHECK(report.containers[0].running);
  CHECK(report.containers[0].claim_uids == std::vector<std::string>{"db"});
  CHECK(report.containers[0].exclusive == Cpus("4-5"));
  CHECK(report.containers[0].wanted == Cpus("0-7"));
  CHECK_FALSE(report.containers[1].running);
  CHECK(report.containers[1].wanted == report.pool);
}

}  // namespace dra_cpu::testing
