#include <spdlog/spdlog.h>

#include "driver/publish/events.h"
#include "tests/test_node/test_node.h"

namespace dra_cpu::testing {
namespace {

TEST_CASE("A pod that joined a claim after it was prepared hears of its move") {
  const auto claim = std::make_shared<const model::Claim>(
      model::Claim{.ref = {"team", "db", "db-uid"}, .pods = {{"team", "first", "first-uid"}}});
  model::Pods pods;
  for (const auto& [name_space, name] :
       {std::pair("team", "first"), {"team", "late"}, {"other", "stranger"}}) {
    const model::ObjectRef ref{name_space, name, std::string(name) + "-uid"};
    pods[ref.uid] = std::make_shared<const model::Pod>(
        model::Pod{.ref = ref, .containers = {{"app", {.claims = {{"db"}}}}}});
  }
  const auto snapshot = std::make_shared<const ledger::Snapshot>(
      ledger::Snapshot{Must(ledger::MakeLayout(MakeMachine(kTwoSockets), {}))});
  const std::vector<ledger::Moved> moved = {{claim, {2}}};
  std::vector<std::string> told;
  for (const model::Finding& event :
       publish::NewsOf({*snapshot, snapshot, moved, "for a test"}, pods)) {
    told.push_back(event.pod.name);
  }
  CHECK(told == std::vector<std::string>{"first", "late"});
}

TEST_CASE("Only so many Events are remembered, and the one that is longest ago is forgotten") {
  spdlog::set_level(spdlog::level::off);
  FakeApi api;
  TestClock clock;
  std::optional<api::Outbox> outbox(std::in_place, clock);
  publish::Events recorder(kNodeName, api, *outbox, clock);
  const auto record = [&](int pod) {
    recorder.Record({.reason = model::Reason::kMoved, .pod = PodRef(std::to_string(pod))});
  };
  const auto stored_become = [&](size_t count) {
    return Eventually([&] { return api.Objects("/events").size() == count; });
  };
  for (int pod = 0; pod < 512; ++pod) record(pod);
  CHECK(stored_become(512));
  record(0);
  record(512);
  CHECK(stored_become(513));
  record(0);
  record(1);
  CHECK(stored_become(514));
  outbox.reset();
  CHECK(api.Objects("/events").size() == 514);
}

}  // namespace
}  // namespace dra_cpu::testing
