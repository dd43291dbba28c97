#include <random>
#include <thread>

#include "tests/driver/enforce/pinned_node.h"

namespace dra_cpu::testing {

SCENARIO("A change that no event carries reaches the cgroup at once, and then the runtime's spec") {
  PinnedNode node({.cgroups = GENERATE(AnyCgroupAccess())});
  node.Run({.id = "plain"});
  node.Prepare(ClaimOf("db", "4-5"));
  CHECK(node.runtime.CpusOf("plain") == Cpus("0-3,6-7"));
  REQUIRE(node.Stores("plain", "0-3,6-7"));
  node.runtime.Resize("plain", 100, 0);  // Which writes the stored spec over the cgroup.
  CHECK(node.runtime.CpusOf("plain") == Cpus("0-3,6-7"));

  node.Unprepare("db");
  CHECK(node.Reaches("plain", "0-7"));
  CHECK(node.Stores("plain", "0-7"));
  CHECK(node.runtime.synchronizations() == 1);
  CHECK(node.runtime.Inspect("plain").updates == 2);
}

SCENARIO("A resize cannot put back a cpuset that the runtime has not stored yet") {
  PinnedNode node;
  node.Run({.id = "plain"});
  node.runtime.HangCriUpdates(true);
  node.Prepare(ClaimOf("db", "4-5"));
  node.runtime.Resize("plain", 100, 0);
  CHECK(node.runtime.Inspect("plain").stored_cpus == "0-3,6-7");
}

SCENARIO("With no CRI socket, the next NRI reply carries the updates") {
  PinnedNode node({.cri = false, .cgroups = GENERATE(AnyCgroupAccess())});
  node.Run({.id = "plain"});
  node.Prepare(ClaimOf("db", "4-5"));
  Must(node.runtime.Create(HolderOf("db", "holder")));
  CHECK(node.runtime.CpusOf("plain") == Cpus("0-3,6-7"));
  CHECK(node.runtime.Inspect("plain").stored_cpus == "0-3,6-7");
  CHECK(node.runtime.synchronizations() == 1);
  CHECK_THAT(ErrorOf(node.connections().cri().reachable()),
             Catch::Contains(node.paths.cri_socket) && Catch::Contains("/run/crio/crio.sock"));
}

SCENARIO("A container that is being created or started when the pool changes is corrected") {
  PinnedNode node({.cgroups = GENERATE(AnyCgroupAccess())});
  Must(node.runtime.BeginCreate({.id = "creating"}));
  Must(node.runtime.Create({.id = "starting"}));
  node.runtime.BeginStart("starting");
  node.Prepare(ClaimOf("db", "4-5"));
  if (GENERATE(false, true)) node.RestartDriver();

  node.runtime.FinishCreate("creating");
  node.runtime.Start("creating");
  node.runtime.FinishStart("starting");
  CHECK(node.Reaches("creating", "0-3,6-7"));
  CHECK(node.Reaches("starting", "0-3,6-7"));
}

SCENARIO("Thirty pods start while claims come and go, and all end on the pool") {
  PinnedNode node({.cgroups = GENERATE(AnyCgroupAccess())});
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

SCENARIO("Containers that started while the runtime was away are repaired") {
  PinnedNode node({.cri = GENERATE(true, false), .containers_per_synchronize = 2});
  node.Prepare(ClaimOf("db", "4-5"));
  node.Prepare(ClaimOf("gone", "6"));
  node.Run(HolderOf("gone", "gone"));

  node.runtime.Shutdown();
  const auto error = [&] { return std::string(node.NriStatus().message()); };
  REQUIRE(Eventually([&] { return !error().empty(); }));
  CHECK_THAT(error(), Catch::Contains(node.paths.nri_socket) && Catch::Contains("NRI enabled"));
  CHECK_FALSE(node.Describe().containers_unknown.empty());
  node.runtime.Remove("gone");
  node.Run({.id = "holder", .env = {TokenVariable("db")}, .limit_millis = 2000});
  for (const char* id : {"a", "b", "c", "d"}) node.Run({.id = id});

  node.runtime.Listen();
  REQUIRE(node.clock.AdvanceUntil([&] { return error().empty(); }));
  CHECK(node.Stores("holder", "4-5"));
  CHECK(node.runtime.Inspect("holder").limit_millis == 0);
  for (const char* id : {"a", "b", "c", "d"}) CHECK(node.Reaches(id, "0-3,7"));
  CHECK(node.Describe().containers.size() == 5);
}

SCENARIO("A restart changes only the cpusets that are really wrong") {
  PinnedNode node;
  node.Prepare(ClaimOf("db", "4-5"));
  node.Run(HolderOf("db", "holder"));
  node.Run({.id = "plain"});
  node.Run({.id = "drifted"});
  node.StopDriver();
  node.runtime.SetCgroupCpus("drifted", Cpus("0-7"));  // Its stored spec is still right.
  node.Run({.id = "late"});
  node.StartDriver();
  CHECK(node.Reaches("drifted", "0-3,6-7"));
  REQUIRE(node.Stores("late", "0-3,6-7"));
  CHECK(node.runtime.Inspect("holder").updates == 0);
  CHECK(node.runtime.Inspect("plain").updates == 0);
}

SCENARIO("Drift is repaired at the loop's next period, with no event") {
  PinnedNode node({.cgroups = GENERATE(CgroupAccess::kWritable, CgroupAccess::kReadOnly)});
  node.Prepare(ClaimOf("db", "4-5"));
  node.Run(HolderOf("db", "holder"));
  node.Run({.id = "plain"});
  node.Describe();
  node.runtime.SetCgroupCpus("plain", Cpus("0-7"));
  node.runtime.SetCgroupCpus("holder", Cpus("1"));
  node.clock.Advance(enforce::Loop::kPeriod);
  CHECK(Eventually(
      [&] {
        return node.runtime.CpusOf("plain") == Cpus("0-3,6-7") &&
               node.runtime.CpusOf("holder") == Cpus("4-5");
      },
      enforce::Loop::kPeriod / 2));  // Before real time brings another.
  CHECK(node.Describe().drifts == 2);
  CHECK(node.Errors().empty());
}

SCENARIO("A pass after a change touches only the containers that have changed") {
  const Time started = kSystemClock.Now();
  PinnedNode node;
  node.Run({.id = "old"});
  node.Describe();
  node.runtime.SetCgroupCpus("old", {1});
  node.Run({.id = "new"});
  REQUIRE(Eventually([&] { return node.Last().containers.size() == 2; }));
  const bool untouched = node.runtime.CpusOf("old") == CpuSet{1};
  const bool timer_came = node.clock.Now() >= started + enforce::Loop::kPeriod;
  CHECK((untouched || timer_came));
  node.Describe();
  CHECK(node.runtime.CpusOf("old") == Cpus("0-7"));
}

SCENARIO("A cpuset that the driver itself gave the runtime earlier is repaired, but is no drift") {
  PinnedNode node;
  node.Prepare(ClaimOf("db", "4-5"));
  node.Run({.id = "plain"});
  node.runtime.HangCriUpdates(true);
  node.Prepare(ClaimOf("other", "6"));
  node.Describe();
  node.runtime.SetCgroupCpus("plain", Cpus("0-3,6-7"));
  node.Describe();
  CHECK(node.Reaches("plain", "0-3,7"));
  CHECK(node.Describe().drifts == 0);
  node.runtime.HangCriUpdates(false);
}

SCENARIO("A container whose shim has no updates does not cost the others theirs") {
  const auto code = GENERATE(absl::StatusCode::kUnimplemented, absl::StatusCode::kUnavailable);
  PinnedNode node({.update_error = code});
  node.Run({.id = "sandboxed"});
  node.Run({.id = "plain"});
  node.runtime.FailUpdates("sandboxed", 1000);
  node.Prepare(ClaimOf("db", "4-5"));
  CHECK(node.Stores("plain", "0-3,6-7"));
  cri::Client client(node.paths.cri_socket, "");
  Must(client.List({}));
  CHECK(client.Update({"sandboxed", {.cpus = {0}}}, {}).code() == code);
  CHECK(client.reachable().ok());
}

SCENARIO("Missing and late events do no harm") {
  PinnedNode node({.named_events = GENERATE(false, true)});
  node.Prepare(ClaimOf("db", "4-5"));
  node.runtime.DropEvents(true);
  Must(node.runtime.Create(HolderOf("db", "holder")));
  node.Run({.id = "unseen"});
  node.runtime.DropEvents(false);
  node.runtime.Remove("unseen");

  WHEN("a start is the first event of a container") {
    node.runtime.Start("holder");
    CHECK(node.Reaches("holder", "4-5"));
    node.runtime.RemovePod({});
  }
  WHEN("a container's exit overtakes the news of its start") {
    node.runtime.BeginStart("holder");
    node.runtime.Stop("holder");
    node.runtime.FinishStart("holder");
  }
  CHECK(node.Describe().containers.empty());
}

SCENARIO("A connection that the runtime has stopped using is replaced") {
  PinnedNode node;
  node.Prepare(ClaimOf("db", "4-5"));
  node.runtime.ForgetPlugins();
  node.Run({.id = "unseen"});
  CHECK(node.clock.AdvanceUntil([&] { return node.runtime.synchronizations() > 1; }));
  CHECK(node.Reaches("unseen", "0-3,6-7"));
}

SCENARIO("An update that the runtime fails is repeated") {
  PinnedNode node({.cgroups = CgroupAccess::kReadOnly});
  node.Run({.id = "unlucky"});
  node.runtime.FailUpdates("unlucky", 2);
  node.Prepare(ClaimOf("db", "4"));
  CHECK(node.Stores("unlucky", "0-3,5-7"));
  CHECK(node.runtime.Inspect("unlucky").updates == 3);
}

SCENARIO(
    "With no CRI socket, updates that would overflow the runtime's queue take several replies") {
  PinnedNode node(
      {.cri = false, .cgroups = CgroupAccess::kHidden, .containers_per_synchronize = 100});
  node.StopDriver();
  const auto id = [](int number) { return std::string(5000, 'f') + std::to_string(number); };
  for (int number = 0; number < 300; ++number) node.Run({.id = id(number)});
  node.Prepare(ClaimOf("db", "4-5"));
  node.StartDriver();
  node.Run(HolderOf("db", "holder"));
  for (int number = 0; number < 300; ++number) {
    REQUIRE(node.runtime.CpusOf(id(number)) == Cpus("0-3,6-7"));
  }
}

SCENARIO("A list of 50 MB in one message is taken") {
  PinnedNode node({.cri = false});
  node.StopDriver();
  const std::vector<std::string> env(500, "SERVICE=" + std::string(1000, 'x'));
  for (int number = 0; number < 100; ++number) node.Run({.id = std::to_string(number), .env = env});
  node.StartDriver();
  CHECK(node.Describe().containers.size() == 100);
}

}  // namespace dra_cpu::testing
