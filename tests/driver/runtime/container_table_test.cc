#include "driver/runtime/container_table.h"

#include "tests/driver/runtime/pinned_node.h"

namespace dra_cpu::testing {
namespace {

std::shared_ptr<const state::Snapshot> SnapshotTaking(std::string_view cpus) {
  return std::make_shared<const state::Snapshot>(state::Snapshot{
      .layout = Must(state::MakeLayout(MakeMachine({}), {})),
      .ledger = {{"db", std::make_shared<const state::Claim>(ClaimOf("db", cpus))}}});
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
    CHECK_FALSE(table.HasUpdates());
  }
  WHEN("it fails") {
    table.FinishCall(false);
    CHECK(OnlyUpdate(table.TakeUpdates()) == "0-2");
  }
  WHEN("an event comes first") {
    CHECK(OnlyUpdate(table.TakeUpdates()) == "0-2");
    table.FinishCall(true);
    CHECK_FALSE(table.HasUpdates());
  }
  WHEN("a reply carries a newer cpuset, which the call may have undone") {
    table.SetSnapshot(SnapshotTaking("2-3"));
    CHECK(OnlyUpdate(table.TakeUpdates()) == "0-1");
    table.FinishCall(true);
    CHECK(OnlyUpdate(table.TakeUpdates()) == "0-1");
  }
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
  CHECK_FALSE(table.HasUpdates());
}

}  // namespace dra_cpu::testing
