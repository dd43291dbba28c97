#include "driver/claims/change_events.h"
#include "driver/claims/pod_event.h"
#include "tests/test_node/test_node.h"

namespace dra_cpu::testing {
namespace {

TEST_CASE("A pod that joined a claim after it was prepared hears of its move") {
  const auto claim = std::make_shared<const state::Claim>(
      state::Claim{.ref = {"team", "db", "db-uid"}, .pods = {{"team", "first", "first-uid"}}});
  state::Pods pods;
  for (const auto& [name_space, name] :
       {std::pair("team", "first"), {"team", "late"}, {"other", "stranger"}}) {
    const state::ObjectRef ref{name_space, name, std::string(name) + "-uid"};
    pods[ref.uid] = std::make_shared<const state::Pod>(
        state::Pod{.ref = ref, .containers = {{"app", {.claims = {{"db"}}}}}});
  }
  const auto snapshot = std::make_shared<const state::Snapshot>(
      state::Snapshot{Must(state::MakeLayout(MakeMachine(kTwoSockets), {}))});
  const std::vector<state::Moved> moved = {{claim, {2}}};
  std::vector<std::string> told;
  for (const claims::PodEvent& event :
       claims::EventsOf({*snapshot, snapshot, moved, "for a test"}, pods)) {
    told.push_back(event.pod.name);
  }
  CHECK(told == std::vector<std::string>{"first", "late"});
}

TEST_CASE("Only so many Events are remembered, and the one that is longest ago is forgotten") {
  FakeApi api;
  TestClock clock;
  std::optional<claims::Outbox> outbox(std::in_place, clock);
  claims::EventRecorder recorder(kNodeName, api, *outbox, clock);
  const auto record = [&](int pod) {
    recorder.Record({.pod = PodRef(std::to_string(pod)), .reason = "CPUsMoved"});
  };
  const auto stored_become = [&](size_t count) {
    return Eventually([&] { return api.Objects("/events").size() == count; });
  };
  for (int pod = 0; pod < 512; ++pod) record(pod);
  CHECK(stored_become(512));
  record(0);
  record(512);
  record(0);
  record(1);
  CHECK(stored_become(514));
  outbox.reset();
  CHECK(api.Objects("/events").size() == 514);
}

}  // namespace
}  // namespace dra_cpu::testing
