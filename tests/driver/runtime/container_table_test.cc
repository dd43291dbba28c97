#include "driver/runtime/container_table.h"

#include "tests/driver/runtime/pinned_node.h"

namespace dra_cpu::testing {
namespace {

using Urgency = runtime::ContainerTable::Urgency;

std::shared_ptr<const state::Snapshot> SnapshotTaking(std::string_view cpus) {
  return std::make_shared<const state::Snapshot>(state::Snapshot{
      .layout = Must(state::MakeLayout(MakeMachine({}), {})),
      .ledger = {{"db", std::make_shared<const state::Claim>(ClaimOf("db", cpus))}}});
}

runtime::Container RunningOn(std::string id, std::string_view cpus,
                             std::vector<std::string> tokens = {}) {
  return {.id = std::move(id),
          .pod = {.ref = {.name_space = "default"}},
          .phase = runtime::Phase::kRunning,
          .tokens = std::move(tokens),
          .stored = {.cpus = Cpus(cpus), .unlimited = true}};
}

std::string OnlyUpdate(const std::vector<runtime::ResourceUpdate>& updates) {
  REQUIRE(updates.size() == 1);
  return updates[0].cpus;
}

}  // namespace

SCENARIO("An unsolicited update may be applied before or after a reply that crosses it") {
  runtime::ContainerTable table(SnapshotTaking("3"), MixedSharedSet::kPool);
  table.Advance({.id = "plain", .phase = runtime::Phase::kRunning});
  CHECK(OnlyUpdate(table.BeginCall()) == "0-2");

  WHEN("nothing crosses it") {
    table.FinishCall(true);
    CHECK(table.urgency() == Urgency::kNone);
  }
  WHEN("it fails") {
    table.FinishCall(false);
    CHECK(OnlyUpdate(table.TakeUpdates()) == "0-2");
  }
  WHEN("an event comes first") {
    CHECK(OnlyUpdate(table.TakeUpdates()) == "0-2");
    table.FinishCall(true);
    CHECK(table.urgency() == Urgency::kNone);
  }
  WHEN("a reply carries a newer cpuset, which the call may have undone") {
    table.SetSnapshot(SnapshotTaking("2-3"));
    CHECK(OnlyUpdate(table.TakeUpdates()) == "0-1");
    table.FinishCall(true);
    CHECK(OnlyUpdate(table.TakeUpdates()) == "0-1");
  }
}

SCENARIO("An update is pressing only while a holder suffers") {
  runtime::ContainerTable table(SnapshotTaking("3"), MixedSharedSet::kPool);
  table.Advance(RunningOn("plain", "0-3"));
  CHECK(table.urgency() == Urgency::kRoutine);
  CHECK(table.Describe().containers.at(0).held_back);

  table.Advance(RunningOn("holder", "3", {"secret-db-cpus"}));
  CHECK(table.urgency() == Urgency::kPressing);
  CHECK_FALSE(table.Describe().containers.at(1).held_back);
  CHECK(OnlyUpdate(table.TakeUpdates()) == "0-2");

  WHEN("the holder is moved") {
    table.Remove("plain");
    table.SetSnapshot(SnapshotTaking("2"));
    CHECK(table.urgency() == Urgency::kPressing);
  }
  WHEN("the holder goes, and the pool may grow") {
    table.Remove("holder");
    CHECK(table.urgency() == Urgency::kRoutine);
  }
}

SCENARIO("A cgroup that is seen to differ is judged by what it has") {
  runtime::ContainerTable table(SnapshotTaking("3"), MixedSharedSet::kPool);
  table.Advance(RunningOn("holder", "3", {"secret-db-cpus"}));
  runtime::Container plain = RunningOn("plain", "0-2");
  plain.cgroup_cpus = Cpus("0-1");
  table.Advance(plain);
  CHECK(table.urgency() == Urgency::kRoutine);
  plain.cgroup_cpus = Cpus("0-3");
  table.Advance(plain);
  CHECK(table.urgency() == Urgency::kPressing);
}

SCENARIO("An update that keeps failing is given up only if that harms nobody") {
  runtime::ContainerTable table(SnapshotTaking("3"), MixedSharedSet::kPool);
  const auto fail_four_times = [&](std::string_view actual) {
    table.Advance(RunningOn("plain", actual));
    for (int attempt = 1; attempt <= 4; ++attempt) {
      REQUIRE(OnlyUpdate(table.TakeUpdates()) == "0-2");
      const runtime::ContainerTable::Check check = table.AwaitChores({}).checks.at(0);
      CHECK(table.Refute(check, Cpus(actual)) == (attempt == 4));
    }
    CHECK(table.urgency() == Urgency::kNone);
  };
  WHEN("the container has less than the pool") {
    fail_four_times("0-1");
    CHECK(table.TakeUpdates().empty());
  }
  WHEN("it is on a claim's CPU") {
    fail_four_times("0-3");
    table.Advance(RunningOn("holder", "3", {"secret-db-cpus"}));
    CHECK(table.urgency() == Urgency::kRetry);
    CHECK(OnlyUpdate(table.TakeUpdates()) == "0-2");
  }
}

SCENARIO("CPUs that two fixed claims hold stay taken while either has a container") {
  state::Snapshot snapshot = *SnapshotTaking("2-3");
  snapshot.ledger["old"] = std::make_shared<const state::Claim>(ClaimOf("old", "3"));
  runtime::ContainerTable table(std::make_shared<const state::Snapshot>(snapshot),
                                MixedSharedSet::kPool);
  table.Advance(RunningOn("db", "2-3", {"secret-db-cpus"}));
  table.Advance(RunningOn("old", "3", {"secret-old-cpus"}));
  table.Remove("db");
  CHECK(table.Describe().pool == Cpus("0-2"));
}

SCENARIO("A list of containers that was made during a stop does not revive the container") {
  runtime::ContainerTable table(SnapshotTaking("3"), MixedSharedSet::kPool);
  runtime::Container holder{.id = "holder",
                            .pod = {.ref = {.name_space = "default"}},
                            .phase = runtime::Phase::kStopped,
                            .tokens = {"secret-db-cpus"}};
  table.Advance(holder);
  holder.phase = runtime::Phase::kRunning;
  table.Synchronize({holder}, runtime::ContainerTable::Listing::kInStep);
  CHECK(table.Describe().pool == Cpus("0-3"));
  CHECK(table.urgency() == Urgency::kNone);
}

}  // namespace dra_cpu::testing
