#include "driver/prepare/allocation.h"
#include "driver/publish/slices/pool.h"
#include "driver/publish/slices/reconciler.h"
#include "tests/test_node/test_node.h"

namespace dra_cpu::testing {
namespace {

using allocator::Level;

// A node whose slices are published as its claims come and go.
struct PublishingNode {
  void Configure(const Config& config, const Shape& shape = kTwoSockets) {
    api.Put("/api/v1/nodes/node-1", Json::object());
    snapshot.layout = Must(ledger::MakeLayout(MakeMachine(shape), config));
    Must(reconciler.Reconcile(snapshot));
  }

  void Hold(const allocator::GroupId& group, const CpuSet& cpus) {
    snapshot.ledger[cpus.ToString()] = std::make_shared<const model::Claim>(
        model::Claim{.grants = {{.holding = {.group = group, .cpus = cpus, .movable = false}}}});
    Must(reconciler.Reconcile(snapshot));
  }

  // Each slice in brackets, with its devices as name=capacity.
  std::string Published() const {
    std::string text;
    for (const Json& slice : api.Objects(kSlicesPath)) {
      text += "[";
      for (const Json& device : At(slice, "spec", "devices")) {
        text += TextAt(device, "name") + "=" + TextAt(device, "capacity", "dra.cpu/cpu", "value");
        text += ' ';
      }
      text.back() = ']';
    }
    return text;
  }

  FakeApi api;
  ledger::Snapshot snapshot;
  slices::Reconciler reconciler{api, kNodeName, false};
};

TEST_CASE_METHOD(PublishingNode, "Only the configured levels and budgets are published") {
  Configure({});
  CHECK(Published() ==
        "[cpudevmachine=15 budgetmachine=15 budgetgroup000=7 budgetgroup001=8 "
        "cpudevnuma000=3 cpudevnuma001=4 cpudevnuma002=4 cpudevnuma003=4 "
        "budgetanchor=30 cpudevsocket001=8 cpudevsocket000=7]");
  Configure({.levels = {Level::kSocket}});
  CHECK(Published() ==
        "[budgetanchor=30 budgetmachine=15 budgetgroup000=7 budgetgroup001=8 "
        "cpudevsocket000=7 cpudevsocket001=8]");
  Configure({.levels = {Level::kMachine}, .budgets = false});
  CHECK(Published() == "[cpudevmachine=15]");
  Configure({.levels = {Level::kNuma}, .budgets = false}, {});
  CHECK(Published() == "[cpudevnuma000=3]");
}

TEST_CASE_METHOD(PublishingNode, "With one level, no slice is written for a claim") {
  const bool whole_cores = GENERATE(false, true);
  Configure({.whole_cores = whole_cores, .levels = {Level::kNuma}, .budgets = false});
  const Json idle = api.Objects(kSlicesPath);
  Hold({Level::kNuma, 0}, {2, 3});
  Hold({Level::kNuma, 2}, {8});  // Half a core, as after a change to wholeCores.
  Hold({Level::kNuma, 3}, Cpus("12-15"));
  CHECK(Json(api.Objects(kSlicesPath)) == idle);
  CHECK(api.Count("PUT") == 0);
}

TEST_CASE_METHOD(PublishingNode, "A claim of a former level lowers the capacity until it ends") {
  Configure({.levels = {Level::kSocket}, .budgets = false});
  Hold({Level::kNuma, 1}, {4, 5});
  CHECK_THAT(Published(), Catch::Contains("cpudevsocket000=5"));
  snapshot.ledger.clear();
  Must(reconciler.Reconcile(snapshot));
  CHECK_THAT(Published(), Catch::Contains("cpudevsocket000=7"));
}

TEST_CASE_METHOD(PublishingNode, "Further slices have an anchor without budgets too") {
  Configure({.levels = {Level::kNuma}, .budgets = false}, {.sockets = 70, .cores_per_l3 = 2});
  CHECK_THAT(Published(),
             Catch::StartsWith("[budgetanchor=278 ") && Catch::Contains("[budgetanchor001=278 "));
}

TEST_CASE("A claim of class dra.cpu on a socket is fixed in place") {
  const auto is_movable = [](const char* request, const char* spec) {
    Json claim = AllocatedClaim("vm", {{"cpudevsocket000", 2, request}});
    claim["spec"]["devices"]["requests"] = Json::array({Json::parse(spec)});
    return Must(prepare::ParseClaim(claim, kNodeName)).allocation.requests.at(0).movable;
  };
  CHECK_FALSE(is_movable("a", R"({"name": "a", "exactly": {"deviceClassName": "dra.cpu"}})"));
  CHECK(is_movable("a", R"({"name": "a", "exactly": {"deviceClassName": "socket.dra.cpu"}})"));
  const char* either = R"({"name": "a", "firstAvailable": [
    {"name": "b", "deviceClassName": "dra.cpu"}, {"name": "c", "deviceClassName": "socket.dra.cpu"}]})";
  CHECK_FALSE(is_movable("a/b", either));
  CHECK(is_movable("a/c", either));
}

}  // namespace
}  // namespace dra_cpu::testing
