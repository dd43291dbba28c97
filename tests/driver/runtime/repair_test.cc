#include <random>
#include <thread>

#include "driver/runtime/version.h"
#include "tests/driver/runtime/pinned_node.h"

namespace dra_cpu::testing {

TEST_CASE("Only NRI 0.12.1 and newer get unsolicited updates") {
  for (const char* unsafe : {"", "v0.6.1", "v0.12.0", "v0.12.1-rc1", "0.0.0-unknown", "(devel)"}) {
    CHECK_FALSE(runtime::TakesUnsolicitedUpdates(unsafe));
  }
  for (const char* safe : {"v0.12.1", "0.12.1", "v0.12.2-0.20260820", "v0.13.0", "v1.0.0"}) {
    CHECK(runtime::TakesUnsolicitedUpdates(safe));
  }
}

SCENARIO("A change that no event carries is flushed in the way the runtime can take") {
  const std::string version = GENERATE("", "v0.12.0", "v0.12.1");
  PinnedNode node({.nri_version = version});
  node.Run({.id = "plain"});
  node.Prepare(ClaimOf("db", "4-5"));
  CHECK(node.Reaches("plain", "0-3,6-7"));
  node.Unprepare("db");
  CHECK(node.Reaches("plain", "0-7"));

  CHECK(Eventually([&] { return node.runtime.plugins() == std::vector<std::string>{"dra-cpu"}; }));
  CHECK(node.runtime.unsolicited_calls() == (version == "v0.12.1" ? 2 : 0));
  CHECK(node.runtime.synchronizations() == (version == "v0.12.1" ? 1 : 3));
  CHECK(node.runtime.Inspect("plain").updates == 2);
}

TEST_CASE("Registering can stall containerd from 1.7.26 and 2.0.3") {
  for (const char* safe : {"1.7.24~ds1", "v1.7.25", "v2.0.2", ""}) {
    CHECK_FALSE(runtime::RegistrationCanStall("containerd", safe));
  }
  for (const char* unsafe : {"v1.7.26", "2.0.3", "2.1.9+ds1", "v2.1.4-k3s1"}) {
    CHECK(runtime::RegistrationCanStall("containerd", unsafe));
  }
  CHECK_FALSE(runtime::RegistrationCanStall("cri-o", "1.34.0"));
}

SCENARIO("Where registering can stall the runtime, a pod's ordinary life needs no flush") {
  PinnedNode node({.containerd_version = "v2.1.4"});
  node.Run({.id = "plain"});
  node.Prepare(ClaimOf("db", "4-5"));
  std::this_thread::sleep_for(std::chrono::milliseconds(500));  // The sandbox is being made.
  node.Run(HolderOf("db", "holder"));
  CHECK(node.runtime.CpusOf("plain") == Cpus("0-3,6-7"));
  CHECK(node.runtime.synchronizations() == 1);

  AND_THEN("a move is still flushed") {
    node.Prepare(ClaimOf("db", "6-7"));
    CHECK(node.Reaches("holder", "6-7"));
  }
}

SCENARIO("An update that a creation or a start would lose is delivered afterwards") {
  PinnedNode node(
      {.nri_version = GENERATE("", "v0.12.1"), .readable_cgroups = GENERATE(true, false)});
  node.Run({.id = "running"});
  Must(node.runtime.BeginCreate({.id = "creating"}));
  Must(node.runtime.Create({.id = "starting"}));
  node.runtime.BeginStart("starting");

  node.Prepare(ClaimOf("db", "4-5"));
  REQUIRE(node.Reaches("running", "0-3,6-7"));
  REQUIRE(node.runtime.CpusOf("creating") == Cpus("0-7"));
  REQUIRE(node.runtime.CpusOf("starting") == Cpus("0-7"));
  if (GENERATE(false, true)) node.RestartDriver();

  node.runtime.FinishCreate("creating");
  node.runtime.FinishStart("starting");
  CHECK(node.Reaches("creating", "0-3,6-7"));
  CHECK(node.Reaches("starting", "0-3,6-7"));
}

SCENARIO("Thirty pods start while claims come and go, and all end on the pool") {
  PinnedNode node(
      {.nri_version = GENERATE("", "v0.12.1"), .readable_cgroups = GENERATE(true, false)});
  std::vector<absl::Status> created(30);
  std::vector<std::jthread> starters;
  starters.reserve(created.size());
  for (size_t pod = 0; pod < created.size(); ++pod) {
    starters.emplace_back([&, pod] {
      std::minstd_rand random(pod + 1);
      const auto pause = [&] {
        std::this_thread::sleep_for(std::chrono::milliseconds(random() % 200));
      };
      const std::string id = std::to_string(pod);
      pause();
      created[pod] = node.runtime.BeginCreate({.id = id});
      if (!created[pod].ok()) return;
      for (const auto step :
           {&FakeRuntime::FinishCreate, &FakeRuntime::BeginStart, &FakeRuntime::FinishStart}) {
        pause();
        (node.runtime.*step)(id);
      }
    });
  }
  for (int round = 0; round < 12; ++round) {
    const std::string uid = "claim" + std::to_string(round);
    node.Prepare(ClaimOf(uid, std::to_string(1 + round % 6)));
    if (round % 3 == 0) node.Run(HolderOf(uid, uid));
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
    if (round % 3 == 0) node.runtime.Remove(uid);
    node.Unprepare(uid);
  }
  node.Prepare(ClaimOf("last", "7"));
  starters.clear();

  for (size_t pod = 0; pod < created.size(); ++pod) {
    Must(created[pod]);
    REQUIRE(node.Reaches(std::to_string(pod), "0-6"));
  }
}

SCENARIO("Containers that started while the runtime or the driver was away are repaired") {
  PinnedNode node({.containers_per_synchronize = 2});
  node.Prepare(ClaimOf("db", "4-5"));
  node.Prepare(ClaimOf("gone", "6"));
  node.Run(HolderOf("gone", "gone"));

  node.runtime.Shutdown();
  REQUIRE(Eventually([&] { return !node.plugin->connected(); }));
  CHECK_THAT(ErrorOf(node.plugin->AwaitConnection(std::chrono::milliseconds(1))),
             Catch::Contains(node.paths.nri_socket) && Catch::Contains("NRI enabled"));
  CHECK_THAT(node.plugin->Describe().error, Catch::Contains(node.paths.nri_socket));
  node.runtime.Remove("gone");
  node.Run({.id = "holder", .env = {TokenVariable("db")}, .limit_millis = 2000});
  for (const char* id : {"a", "b", "c", "d"}) node.Run({.id = id});

  node.runtime.Listen();
  Must(node.plugin->AwaitConnection(std::chrono::seconds(30)));
  CHECK(node.runtime.CpusOf("holder") == Cpus("4-5"));
  CHECK(node.runtime.Inspect("holder").limit_millis == 0);
  for (const char* id : {"a", "b", "c", "d"}) CHECK(node.runtime.CpusOf(id) == Cpus("0-3,6-7"));
  CHECK(node.plugin->Describe().containers.size() == 5);
}

SCENARIO("A restart changes only the cpusets that are really wrong") {
  PinnedNode node;
  node.Prepare(ClaimOf("db", "4-5"));
  node.Run(HolderOf("db", "holder"));
  node.Run({.id = "plain"});
  node.Run({.id = "drifted"});
  node.runtime.SetCgroupCpus("drifted", Cpus("0-7"));  // Its stored spec is still right.
  node.RestartDriver();
  CHECK(node.runtime.CpusOf("drifted") == Cpus("0-3,6-7"));
  CHECK(node.runtime.Inspect("holder").updates == 0);
  CHECK(node.runtime.Inspect("plain").updates == 0);
}

SCENARIO("Missing and late events do no harm") {
  PinnedNode node({.nri_version = GENERATE("", "v0.12.1")});
  node.Prepare(ClaimOf("db", "4-5"));
  node.Run({.id = "plain"});
  node.runtime.DropEvents(true);
  Must(node.runtime.Create(HolderOf("db", "holder")));
  node.Run({.id = "unseen"});
  node.runtime.DropEvents(false);
  node.runtime.Remove("unseen");

  WHEN("a start is the first event of a container") {
    node.runtime.Start("holder");
    CHECK(node.Reaches("holder", "4-5"));

    AND_WHEN("its pod is removed with no word of it") {
      node.Run({.id = "bystander", .pod = {.uid = "another"}});
      node.runtime.RemovePod({});
      CHECK(node.Reaches("bystander", "0-7"));
    }
  }
  WHEN("a container's exit overtakes the news of its start") {
    node.runtime.BeginStart("holder");
    node.runtime.Stop("holder");
    node.runtime.FinishStart("holder");
    CHECK(node.plugin->Describe().pool == Cpus("0-7"));
  }
}

SCENARIO("An update that the runtime fails to apply is repeated, and later rides on replies") {
  PinnedNode node({.nri_version = GENERATE("", "v0.12.1")});
  node.Prepare(ClaimOf("db", "4"));
  node.Run(HolderOf("db", "stuck"));
  node.Run({.id = "unlucky"});
  node.runtime.FailUpdates("unlucky", 1);
  node.runtime.FailUpdates("stuck", 1000);
  node.Prepare(ClaimOf("db", "5"));
  CHECK(node.Reaches("unlucky", "0-4,6-7"));
  REQUIRE(Eventually([&] { return node.runtime.Inspect("stuck").updates >= 4; }));
  CHECK_FALSE(Eventually([&] { return node.LiveFile("stuck", "cpuset") != "4\n"; },
                         std::chrono::milliseconds(1500)));

  node.runtime.FailUpdates("stuck", 0);
  int events = 0;
  CHECK(Eventually([&] {
    node.Run({.id = std::to_string(++events)});
    return node.runtime.CpusOf("stuck") == Cpus("5");
  }));
  CHECK(Eventually([&] { return node.LiveFile("stuck", "cpuset") == "5\n"; }));
}

SCENARIO("One reply moves 500 containers") {
  PinnedNode node({.readable_cgroups = false, .containers_per_synchronize = 120});
  node.StopDriver();
  const auto id = [](int number) { return std::string(60, 'f') + std::to_string(number); };
  for (int number = 0; number < 500; ++number) node.Run({.id = id(number)});
  node.StartDriver();
  node.Prepare(ClaimOf("db", "4-5"));
  node.Run(HolderOf("db", "holder"));
  for (int number = 0; number < 500; ++number) {
    REQUIRE(node.runtime.CpusOf(id(number)) == Cpus("0-3,6-7"));
  }
}

SCENARIO("Updates that would overflow the runtime's queue are spread over several replies") {
  PinnedNode node({.readable_cgroups = false, .containers_per_synchronize = 100});
  node.StopDriver();
  const auto id = [](int number) { return std::string(5000, 'f') + std::to_string(number); };
  for (int number = 0; number < 300; ++number) node.Run({.id = id(number)});
  node.Prepare(ClaimOf("db", "4-5"));
  node.StartDriver();
  for (int number = 0; number < 300; ++number) REQUIRE(node.Reaches(id(number), "0-3,6-7"));
}

}  // namespace dra_cpu::testing
