#include "driver/publish/slices/external.h"

#include "driver/publish/slices/pool.h"
#include "driver/publish/slices/reconciler.h"
#include "tests/test_node/test_node.h"

namespace dra_cpu::testing {
namespace {

ledger::Snapshot ExternalNode(const Machine& machine, const CpuSet& reserved = {}) {
  return {.layout = Must(ledger::MakeLayout(
              machine, {.reserved_cpus = reserved, .chooser = CpuChooser::kExternal}))};
}

TEST_CASE("An external allocator sees each NUMA node that has CPUs to grant, and nothing else") {
  const slices::Devices devices =
      slices::MakeDevices(ExternalNode(MakeMachine(kTwoSockets), Cpus("2,4-7")), {});
  CHECK(devices.budgets.empty());
  REQUIRE(devices.cpus.size() == 3);
  CHECK(devices.cpus[0] == R"({
    "name": "cpudevnuma000", "allowMultipleAllocations": true,
    "attributes": {
      "dra.cpu/socketID": {"int": 0}, "dra.cpu/numaNode": {"int": 0},
      "resource.kubernetes.io/numaNode": {"int": 0}, "dra.cpu/numaNodeID": {"int": 0},
      "dra.net/numaNode": {"int": 0}, "dra.cpu/numCPUs": {"int": 2},
      "dra.cpu/smtEnabled": {"bool": true}, "dra.cpu/cpuIDs": {"string": "1,3"},
      "dra.cpu/smtLayout": {"string": "0-15>1"}},
    "capacity": {"dra.cpu/cpu": {"value": "2"}}})"_json);
}

TEST_CASE("An external allocator finds no anchor in a second slice") {
  const std::vector<Json> pool = slices::MakeSlices(
      slices::MakeDevices(ExternalNode(MakeMachine({.sockets = 70})), {}), "node");
  REQUIRE(pool.size() == 2);
  CHECK(pool[1]["spec"]["devices"].size() == 6);
}

TEST_CASE("smtLayout groups sibling pairs by their distance, and lists single threads last") {
  const auto [cores, layout] = GENERATE(table<std::vector<CpuSet>, std::string>({
      {{{0, 3}, {1, 4}, {2, 5}}, "0-5>3"},
      {{{0}, {1}, {2}, {3}, {4}, {5}}, "0-5"},
      {{{0, 2}, {1}, {3, 4}, {5}}, "3-4>1;0,2>2;1,5"},
      {{{0, 1, 2, 3}, {4, 5}}, "4-5>1;0-3"},
  }));
  Machine machine = MakeMachine({.cores_per_l3 = 6});
  machine.cores = cores;
  CHECK(TextAt(slices::ExternalDevice(machine, {}), "attributes", "dra.cpu/smtLayout", "string") ==
        layout);
}

TEST_CASE("A cpuIDs that no attribute can hold is an error, and nothing is sent") {
  CpuSet odd;
  for (int cpu = 1; cpu < 56; cpu += 2) odd.Add(cpu);
  FakeApi api;
  api.Put("/api/v1/nodes/node-1", Json::object());
  slices::Reconciler reconciler(api, kNodeName, false);
  const absl::Status status =
      reconciler.Reconcile(ExternalNode(MakeMachine({.cores_per_l3 = 56}), odd));
  CHECK(absl::IsFailedPrecondition(status));
  CHECK_THAT(ErrorOf(status), Catch::Contains("cpudevnuma000: its dra.cpu/cpuIDs (2,4,6,") &&
                                  Catch::Contains("76 characters") && Catch::Contains("groupBy"));
  CHECK(api.Objects(kSlicesPath).empty());
}

}  // namespace
}  // namespace dra_cpu::testing
