#include "driver/publish/slices/reconciler.h"

#include "tests/test_node/test_node.h"

namespace dra_cpu::testing {
namespace {

struct ReconcilerFixture {
  ReconcilerFixture() {
    api.Put("/api/v1/nodes/node-1", Json::object());
    Machine machine = MakeMachine(kTwoSockets);
    machine.sockets[0].pcie_roots = {"pci0000:00", "pci0000:40"};
    snapshot.layout = Must(ledger::MakeLayout(machine, {}));
  }

  void Hold(const std::string& name, const CpuSet& cpus) {
    snapshot.ledger[name] = std::make_shared<const model::Claim>(
        model::Claim{.grants = {{.holding = {.cpus = cpus, .movable = false}}}});
  }

  int Writes() const { return api.Count("PUT") + api.Count("POST") + api.Count("DELETE"); }
  Json CpuSlice() const { return api.Objects(kSlicesPath).at(0); }

  FakeApi api;
  ledger::Snapshot snapshot;
  slices::Reconciler reconciler{api, kNodeName, false};
};

TEST_CASE_METHOD(ReconcilerFixture, "A change of capacity is one write, and no change is none") {
  Must(reconciler.Reconcile(snapshot));
  const Json first = CpuSlice();
  const int writes = Writes();
  Hold("a", {4});
  Must(reconciler.Reconcile(snapshot));
  CHECK(Writes() == writes + 1);
  CHECK(CpuSlice()["spec"]["pool"] == first["spec"]["pool"]);

  reconciler.Watched("ADDED", first);  // The watch lags behind our own writes.
  Must(reconciler.Reconcile(snapshot));
  CHECK(Writes() == writes + 1);
}

TEST_CASE_METHOD(ReconcilerFixture, "Late news of another's edit does not hide our later write") {
  Must(reconciler.Reconcile(snapshot));
  const Json idle = CpuSlice();
  api.Put(std::string(kSlicesPath) + "/" + TextAt(idle, "metadata", "name"), idle);
  const Json edited = CpuSlice();
  reconciler.Listed(api.Objects(kSlicesPath));
  Hold("a", {4});
  Must(reconciler.Reconcile(snapshot));

  reconciler.Watched("MODIFIED", edited);
  reconciler.Watched("MODIFIED", CpuSlice());
  snapshot.ledger.clear();
  Must(reconciler.Reconcile(snapshot));
  CHECK(CpuSlice()["spec"] == idle["spec"]);
}

TEST_CASE_METHOD(ReconcilerFixture, "A change to several slices starts a new generation") {
  snapshot.layout = Must(ledger::MakeLayout(MakeMachine({.sockets = 30}), {}));
  Must(reconciler.Reconcile(snapshot));
  REQUIRE(api.Objects(kSlicesPath).size() == 2);
  snapshot.layout = Must(ledger::MakeLayout(snapshot.layout->machine, {.reserved_cpus = {15}}));
  Must(reconciler.Reconcile(snapshot));
  for (const Json& slice : api.Objects(kSlicesPath))
    CHECK(slice["spec"]["pool"]["generation"] == 2);
}

TEST_CASE_METHOD(ReconcilerFixture, "A restarted driver leaves current slices alone") {
  Must(reconciler.Reconcile(snapshot));
  const Json before = api.Objects(kSlicesPath);
  slices::Reconciler restarted(api, kNodeName, false);
  restarted.Listed(api.Objects(kSlicesPath));
  Must(restarted.Reconcile(snapshot));
  CHECK(Json(api.Objects(kSlicesPath)) == before);
}

TEST_CASE_METHOD(ReconcilerFixture, "A gate that is off is named, and causes no loop") {
  api.SetGates({.consumable_capacity = false});
  CHECK_THAT(ErrorOf(reconciler.Reconcile(snapshot)), Catch::Contains("DRAConsumableCapacity"));
  const int writes = Writes();
  reconciler.Listed(api.Objects(kSlicesPath));
  CHECK(absl::IsFailedPrecondition(reconciler.Reconcile(snapshot)));
  CHECK(Writes() == writes);
}

TEST_CASE_METHOD(ReconcilerFixture, "List attributes are used if the server takes them") {
  const bool takes_lists = GENERATE(false, true);
  api.SetGates({.list_attributes = takes_lists});
  Must(reconciler.Reconcile(snapshot));
  CHECK(api.Objects(kSlicesPath).size() == 1);
  CHECK(CpuSlice()["spec"]["devices"][0]["attributes"].contains(
            "resource.kubernetes.io/pcieRoot") == takes_lists);
}

}  // namespace
}  // namespace dra_cpu::testing
